package flock

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"runlock/guard"
)

const (
	// firstPIDNamespace has this inode on every kernel.
	firstPIDNamespace = "pid:[4026531836]"
	// clockTick is the unit of times in /proc/PID/stat.
	clockTick = 10 * time.Millisecond
)

// kernelLocks is the kernel's list of flocks, loaded when it is first needed.
type kernelLocks struct {
	read    bool
	byInode map[uint64][]kernelLock
}

type kernelLock struct {
	device uint64
	pid    int
}

// holder tells who has a flock on the file.
func (k *kernelLocks) holder(path string, file fs.FileInfo) (who guard.Stranger, held bool, err error) {
	if !k.read {
		if err := k.load(); err != nil {
			return who, false, fmt.Errorf("%w; mount /proc", err)
		}
	}
	pid, held := k.find(path, file)
	return describe(pid), held, nil
}

func (k *kernelLocks) load() error {
	k.read = true
	// A read gives at most a page, and the next resumes by position: if a lock goes in between,
	// another is skipped at the seam. So read the list twice, with the seams half a page apart.
	for _, lead := range []int{0, os.Getpagesize() / 2} {
		if err := k.addList(lead); err != nil {
			return err
		}
	}
	// In a container that list leaves out a lock whose taker has exited, as after a script's
	// `flock -n 9`. The descriptor that keeps it still shows it.
	if namespace, _ := os.Readlink("/proc/self/ns/pid"); namespace != firstPIDNamespace {
		processes, _ := os.ReadDir("/proc")
		for _, process := range processes {
			k.addDescriptors(process.Name())
		}
	}
	return nil
}

// addList reads /proc/locks: lead bytes first, and then as much at a time as the kernel gives.
func (k *kernelLocks) addList(lead int) error {
	f, err := os.Open("/proc/locks")
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	list, err := io.ReadAll(bufio.NewReaderSize(io.MultiReader(io.LimitReader(f, int64(lead)), f), 2*os.Getpagesize()))
	for line := range strings.Lines(string(list)) {
		k.add(line, 0)
	}
	return err
}

func (k *kernelLocks) addDescriptors(process string) {
	pid, err := strconv.Atoi(process)
	if err != nil {
		return
	}
	dir := "/proc/" + process + "/fdinfo/"
	descriptors, _ := os.ReadDir(dir)
	for _, descriptor := range descriptors {
		info, _ := os.ReadFile(dir + descriptor.Name())
		for line := range strings.Lines(string(info)) {
			if entry, ok := strings.CutPrefix(line, "lock:"); ok {
				k.add(entry, pid)
			}
		}
	}
}

// add takes a line such as "1: FLOCK ADVISORY WRITE 412 fe:01:9837 0 EOF". A waiter's has "->" before FLOCK.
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
	k.byInode[inode] = append(k.byInode[inode], kernelLock{unix.Mkdev(major, minor), cmp.Or(taker, keeper)})
}

func (k *kernelLocks) find(path string, file fs.FileInfo) (pid int, held bool) {
	stat := file.Sys().(*syscall.Stat_t)
	for _, l := range k.byInode[stat.Ino] {
		if l.device == stat.Dev || l.device == mountDevice(path) {
			return l.pid, true
		}
	}
	return 0, false
}

// describe returns what /proc tells of a process.
func describe(pid int) (who guard.Stranger) {
	if pid <= 0 {
		return who
	}
	who.PID = pid
	who.Host, _ = os.Hostname()
	dir := "/proc/" + strconv.Itoa(pid)
	if info, err := os.Stat(dir); err == nil {
		who.User = strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Uid))
		if account, err := user.LookupId(who.User); err == nil {
			who.User = account.Username
		}
	}
	stat, _ := os.ReadFile(dir + "/stat")
	open, shut := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	if open < 0 || shut < open {
		return who
	}
	who.Program = string(stat[open+1 : shut])
	const startTimeField = 19 // counted from the one after the name
	var uptime unix.Timespec
	if fields := strings.Fields(string(stat[shut+1:])); len(fields) > startTimeField && unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) == nil {
		ticks, _ := strconv.ParseInt(fields[startTimeField], 10, 64)
		who.HeldFor = time.Duration(uptime.Nano()) - time.Duration(ticks)*clockTick
		who.Started = time.Now().Add(-who.HeldFor)
	}
	return who
}
