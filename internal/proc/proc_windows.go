package proc

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// scope tells this installation of Windows from others. It is empty if that cannot be done.
var scope = sync.OnceValue(func() string {
	const keyPath = `SOFTWARE\Microsoft\Cryptography`
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, keyPath, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer func() { _ = key.Close() }()
	machine, _, err := key.GetStringValue("MachineGuid")
	if err != nil {
		return ""
	}
	host, _ := os.Hostname()
	sum := sha256.Sum256([]byte(host + "\x00" + machine))
	return fmt.Sprintf("%x", sum[:16])
})

func createdAt(process windows.Handle) (int64, error) {
	var created, unused windows.Filetime
	err := windows.GetProcessTimes(process, &created, &unused, &unused, &unused)
	return created.Nanoseconds(), err
}

func ownStart() (start int64, ok bool) {
	created, err := createdAt(windows.CurrentProcess())
	return created, err == nil
}

func hasEnded(pid int, start int64) bool {
	const access = windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE
	process, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return errors.Is(err, windows.ERROR_INVALID_PARAMETER) // there is no such process
	}
	defer func() { _ = windows.CloseHandle(process) }()
	if created, err := createdAt(process); err == nil && created != start {
		return true // another process has its ID now
	}
	state, _ := windows.WaitForSingleObject(process, 0)
	return state == windows.WAIT_OBJECT_0
}

// WatchParent returns a function that reports whether the parent process has ended since this call.
func WatchParent() (ended func() bool) {
	parent, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(os.Getppid()))
	return func() bool {
		if err != nil {
			return false
		}
		state, _ := windows.WaitForSingleObject(parent, 0)
		return state == windows.WAIT_OBJECT_0
	}
}
