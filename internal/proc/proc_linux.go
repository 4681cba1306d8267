package proc

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is the unit of times in /proc/PID/stat.
const clockTick = 10 * time.Millisecond

// Available reports whether processes can be seen. They cannot through a /proc of another PID
// namespace, whose numbers would name the wrong processes.
var Available = sync.OnceValue(func() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
})

func path(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

// readStat takes three system calls, where os.ReadFile takes ten. Each skip reads this for all its ancestors.
func readStat(pid int) string {
	fd, err := unix.Open(path(pid, "stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = unix.Close(fd) }()
	var line [1024]byte // has room for the fields that are used
	n, _ := unix.Read(fd, line[:])
	return string(line[:max(0, n)])
}

// Read returns the process with the given ID, if it can be seen.
func Read(pid int) (p Process, ok bool) {
	// The program's name is in parentheses, and may hold anything.
	stat := readStat(pid)
	open, shut := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[shut+1:])
	const state, parent, group, threads, start = 0, 1, 2, 17, 19
	if open < 0 || shut < open || len(fields) <= start || !Available() {
		return p, false
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(fields[field])
		return n
	}
	return Process{
		PID:     pid,
		Parent:  number(parent),
		Group:   number(group),
		Program: stat[open+1 : shut],
		Zombie:  fields[state] == "Z" && number(threads) <= 1,
		Start:   time.Duration(number(start)) * clockTick,
	}, true
}

// All returns every process that can be seen.
func All() (all []Process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := Read(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

// Age returns how long ago the process started.
func (p Process) Age() time.Duration {
	var uptime unix.Timespec
	if unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return 0
	}
	return time.Duration(uptime.Nano()) - p.Start
}

// UID returns the process's effective user, or -1.
func (p Process) UID() int {
	info, err := os.Stat(path(p.PID, ""))
	if err != nil {
		return -1
	}
	return int(info.Sys().(*syscall.Stat_t).Uid)
}

// User returns the name of the process's effective user, or else its number.
func (p Process) User() string {
	uid := p.UID()
	if uid < 0 {
		return ""
	}
	return NameOfUser(strconv.Itoa(uid))
}

// Dir returns the process's working directory, or nothing.
func (p Process) Dir() string {
	dir, _ := os.Readlink(path(p.PID, "cwd"))
	return dir
}

// Args returns the words of the process's command line. A thread of the kernel has one, which is empty.
func (p Process) Args() []string {
	line, _ := os.ReadFile(path(p.PID, "cmdline"))
	return strings.Split(strings.TrimRight(string(line), "\x00"), "\x00")
}

// LastArg returns the last of those words.
func (p Process) LastArg() string {
	words := p.Args()
	return words[len(words)-1]
}

// Getenv returns a variable as it was when the process started, or nothing.
func (p Process) Getenv(name string) string {
	environment, _ := os.ReadFile(path(p.PID, "environ"))
	for variable := range strings.SplitSeq(string(environment), "\x00") {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

// OpenedSameStdout reports whether a process has this one's standard output as its own, but opened apart.
// If both have inherited one open file, their writes follow each other.
func OpenedSameStdout(pid int) bool {
	own, ownErr := os.Stdout.Stat()
	other, otherErr := os.Stat(path(pid, "fd/1"))
	if !Available() || ownErr != nil || otherErr != nil || !os.SameFile(own, other) {
		return false
	}
	const kcmpFile = 0
	differ, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(os.Getpid()), uintptr(pid), kcmpFile, 1, 1, 0)
	if errno != 0 { // a file that the shell has just opened is at its start
		offset, _ := os.Stdout.Seek(0, io.SeekCurrent)
		return offset == 0
	}
	return differ != 0
}

// Locks returns the file locks of the process's descriptors, each as a line of /proc/locks.
func (p Process) Locks() (locks []string) {
	descriptors, _ := os.ReadDir(path(p.PID, "fdinfo"))
	for _, descriptor := range descriptors {
		info, _ := os.ReadFile(path(p.PID, "fdinfo/"+descriptor.Name()))
		for line := range strings.Lines(string(info)) {
			if entry, ok := strings.CutPrefix(line, "lock:"); ok {
				locks = append(locks, entry)
			}
		}
	}
	return locks
}

// scope is the same for processes that agree on what a PID and a start time mean. It is empty if
// that cannot be told.
var scope = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	pids, pidsErr := os.Readlink("/proc/self/ns/pid")
	clock, _ := os.Readlink("/proc/self/ns/time") // older kernels have only one
	if bootErr != nil || pidsErr != nil || !Available() {
		return ""
	}
	sum := sha256.Sum256(fmt.Append(nil, host, "\x00", string(boot), pids, clock))
	return fmt.Sprintf("%x", sum[:16])
})

func ownStart() (start int64, ok bool) {
	self, ok := Read(os.Getpid())
	return int64(self.Start), ok
}

func hasEnded(pid int, start int64) bool {
	if p, ok := Read(pid); ok {
		return p.Zombie || int64(p.Start) != start
	}
	return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) // /proc may hide other users' processes
}
