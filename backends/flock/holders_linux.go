package flock

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"runlock/backends"
	"runlock/internal/proc"
)

// firstPIDNamespace has this inode on every kernel.
const firstPIDNamespace = "pid:[4026531836]"

// maxReadings of /proc/locks is for a host on which new locks never stop coming.
const maxReadings = 8

// kernelLocks is the kernel's list of flocks, loaded when it is first needed.
type kernelLocks struct {
	loaded            bool
	loadedDescriptors bool
	noList            error // why /proc/locks cannot be read, as under gVisor or systemd's ProcSubset=pid
	byInode           map[uint64][]kernelLock
}

type kernelLock struct {
	device uint64
	shared bool
	// The process that took a lock may have left it to a child, which keeps it through an inherited
	// descriptor.
	taker, keeper int
}

// holder tells who has a flock on the file.
func (k *kernelLocks) holder(path string, file fs.FileInfo) (who backends.UnrecordedHolder, held bool, err error) {
	if !k.loaded {
		k.load()
	}
	pid, held := k.find(path, file)
	if _, alive := proc.Read(pid); held && !alive && !k.loadedDescriptors {
		k.addAllDescriptors()
		pid, _ = k.find(path, file)
	}
	if !held && k.noList != nil {
		// Believe the PID in the file. Trying the lock would be certain, but could make a run skip.
		if p, ok := otherProgramIn(readPID(path, file), path, file); ok {
			pid, held = p.PID, true
		}
	}
	who = describe(pid)
	who.Shared = held && slices.ContainsFunc(k.on(path, file), func(l kernelLock) bool { return l.shared })
	return who, held, nil
}

// warnings has a line if /proc/locks cannot be read, since a holder may then be missed.
func (k *kernelLocks) warnings() []backends.Warning {
	if k.noList == nil {
		return nil
	}
	text := fmt.Sprintf("cannot read /proc/locks (%v), "+
		"so a lock that looks free may have a holder that keeps no record, "+
		"such as flock(1); start every holder through runlock", cause(k.noList))
	return []backends.Warning{{Text: text}}
}

func (k *kernelLocks) load() {
	k.loaded = true
	// A read gives at most a page, and the next resumes by position. If a lock is released between
	// two reads, the entry at the page boundary is skipped. So read the list again, with the
	// boundaries half a page apart, until that shows no new file.
	for reading := range maxReadings {
		known := len(k.byInode)
		lead := reading % 2 * os.Getpagesize() / 2
		if err := k.addList(lead); err != nil {
			k.noList = err
		}
		if reading > 0 && len(k.byInode) == known {
			break
		}
	}
	// In a container that list leaves out a lock whose taker has exited, as after a script's
	// `flock -n 9`. The descriptor that keeps it still shows it.
	if namespace, _ := os.Readlink("/proc/self/ns/pid"); namespace != firstPIDNamespace || k.noList != nil {
		k.addAllDescriptors()
	}
}

// addList reads /proc/locks: lead bytes first, and then as much at a time as the kernel gives.
func (k *kernelLocks) addList(lead int) error {
	f, err := os.Open("/proc/locks")
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	shifted := io.MultiReader(io.LimitReader(f, int64(lead)), f)
	list, err := io.ReadAll(bufio.NewReaderSize(shifted, 2*os.Getpagesize()))
	for line := range strings.Lines(string(list)) {
		k.add(line, 0)
	}
	return err
}

func (k *kernelLocks) addAllDescriptors() {
	k.loadedDescriptors = true
	for _, p := range proc.All() {
		k.addDescriptors(p)
	}
}

func (k *kernelLocks) addDescriptors(p proc.Process) {
	for _, line := range p.Locks() {
		k.add(line, p.PID)
	}
}

// add takes a line such as "1: FLOCK ADVISORY WRITE 412 fe:01:9837 0 EOF". A waiter's has "->"
// before FLOCK.
func (k *kernelLocks) add(line string, keeper int) {
	fields := strings.Fields(line)
	if len(fields) < 6 || fields[1] != "FLOCK" {
		return
	}
	var major, minor uint32
	var inode uint64
	if _, err := fmt.Sscanf(fields[5], "%x:%x:%d", &major, &minor, &inode); err != nil {
		return
	}
	taker, _ := strconv.Atoi(fields[4])
	if k.byInode == nil {
		k.byInode = map[uint64][]kernelLock{}
	}
	k.byInode[inode] = append(k.byInode[inode], kernelLock{unix.Mkdev(major, minor), fields[3] == "READ", taker, keeper})
}

// on returns the locks on a file.
func (k *kernelLocks) on(path string, file fs.FileInfo) []kernelLock {
	stat := file.Sys().(*syscall.Stat_t)
	return slices.DeleteFunc(slices.Clone(k.byInode[stat.Ino]), func(l kernelLock) bool {
		return l.device != stat.Dev && l.device != mountDevice(path)
	})
}

// find returns the taker of the file's lock or, if that is gone, a process that keeps it.
func (k *kernelLocks) find(path string, file fs.FileInfo) (pid int, held bool) {
	for _, l := range k.on(path, file) {
		if _, alive := proc.Read(l.taker); alive {
			return l.taker, true
		}
		if l.keeper != 0 {
			return l.keeper, true
		}
		pid, held = l.taker, true
	}
	return pid, held
}

// describe returns what /proc tells of a process.
func describe(pid int) (who backends.UnrecordedHolder) {
	if pid <= 0 {
		return who
	}
	who.PID = pid
	who.Host, _ = os.Hostname()
	if p, ok := proc.Read(pid); ok {
		who.User = p.User()
		who.Program = p.Program
		who.HeldFor = p.Age()
		who.Started = time.Now().Add(-who.HeldFor)
	}
	return who
}
