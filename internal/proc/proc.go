// Package proc reads what the kernel tells of processes. Only Linux tells anything; elsewhere no
// process is found.
package proc

import (
	"fmt"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"sync"
	"time"
)

// A Process is one of this PID namespace.
type Process struct {
	PID, Parent, Group int
	Program            string // the first 15 bytes of its file's name
	// Zombie is true once all its threads have ended. Until the last one has, its files are open.
	Zombie bool
	// Start is how long after the boot it started. With the PID, it identifies the process.
	Start time.Duration
}

// identityFormat has the scope, the PID and the start time. It is a stored format.
//
// Each system supplies three functions: scope names the processes among which a PID means the same,
// ownStart gives this process's start time in the system's own unit, and hasEnded looks one up.
const identityFormat = "%s %d %d"

// Identity tells this process from all others on any host. It is empty if the system cannot tell.
var Identity = sync.OnceValue(func() string {
	start, ok := ownStart()
	if !ok || scope() == "" {
		return ""
	}
	return fmt.Sprintf(identityFormat, scope(), os.Getpid(), start)
})

// Ended reports whether an [Identity] was of a process that could be seen from here, and is gone.
func Ended(identity string) bool {
	var where string
	var pid uint32
	var start int64
	if _, err := fmt.Sscanf(identity, identityFormat, &where, &pid, &start); err != nil {
		return false
	}
	return where == scope() && pid != 0 && hasEnded(int(pid), start)
}

// NameOfUser returns the name of the account with the given ID, or else that ID.
func NameOfUser(id string) string {
	account, err := user.LookupId(id)
	if err != nil {
		return id
	}
	return account.Username
}

// UserName returns the name of the effective user, or else its number. On Windows it is DOMAIN\name.
func UserName() string {
	if runtime.GOOS != "windows" {
		return NameOfUser(strconv.Itoa(os.Geteuid()))
	}
	account, err := user.Current()
	if err != nil {
		return ""
	}
	return account.Username
}
