package flock

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

type mount = mountinfo.Info

// mounts are in the order in which they were made.
type mounts []*mount

func mountsOf(process string) mounts {
	table, _ := os.ReadFile("/proc/" + process + "/mountinfo")
	return parseMounts(string(table))
}

// parseMounts goes line by line because the library drops the whole table for one line of over
// 64 KiB, which an overlay of many layers can have.
func parseMounts(table string) (all mounts) {
	for line := range strings.Lines(table) {
		parsed, _ := mountinfo.GetMountsFromReader(strings.NewReader(line), nil)
		all = append(all, parsed...)
	}
	return all
}

// last returns the topmost mount that matches, or a zero one.
func (all mounts) last(match func(*mount) bool) *mount {
	for _, m := range slices.Backward(all) {
		if match(m) {
			return m
		}
	}
	return &mount{}
}

// covering returns the mount that a path is on.
func (all mounts) covering(path string) *mount {
	// The ID is exact. Before Linux 5.8, and for a directory that does not exist yet, the names
	// have to do.
	if id := mountID(path); id != noMountID {
		return all.withID(id)
	}
	if parent := filepath.Dir(path); parent != path && mountID("/") != noMountID {
		return all.covering(parent)
	}
	return all.last(func(m *mount) bool {
		return m.Mountpoint != "/" && strings.HasPrefix(path+"/", m.Mountpoint+"/")
	})
}

func (all mounts) withID(id int) *mount {
	return all.last(func(m *mount) bool { return m.ID == id })
}

const noMountID = -1

func mountID(path string) int {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_MNT_ID, &stat)
	if err != nil || stat.Mask&unix.STATX_MNT_ID == 0 {
		return noMountID
	}
	return int(stat.Mnt_id)
}

func deviceOf(m *mount) uint64 { return unix.Mkdev(uint32(m.Major), uint32(m.Minor)) }

// checkShared fails if it can tell that other runs on this host would see another directory at the
// same path.
func checkShared(dir string) error {
	if !strings.HasPrefix(dir, userDirPrefix) && !mayBeTmpfs(dir) {
		return nil // root's usual case, which need not read the mount table
	}
	own := mountsOf("self")
	m := own.covering(dir)
	if strings.Contains(m.Root, "/systemd-private-") {
		return errPrivateTmp
	}
	if m.FSType != "tmpfs" {
		return nil
	}
	first := mountsOf("1")
	sameDevice := func(other *mount) bool { return deviceOf(other) == deviceOf(m) }
	switch {
	case slices.ContainsFunc(first, sameDevice):
		return nil
	case m.Root == "/var-tmp": // PrivateTmp=disconnected
		return errPrivateTmp
	}
	// If PID 1 is hidden, or has another root, there is nothing to compare with.
	isRoot := func(m *mount) bool { return m.Mountpoint == "/" }
	ownRoot, firstRoot := own.last(isRoot), first.last(isRoot)
	if deviceOf(ownRoot) != deviceOf(firstRoot) || ownRoot.Root != firstRoot.Root {
		return nil
	}
	return fmt.Errorf("a private tmpfs on %s, such as systemd's TemporaryFileSystem, "+
		"hides it from other runs", m.Mountpoint)
}

var errPrivateTmp = errors.New("systemd's PrivateTmp hides it from other runs")

func mayBeTmpfs(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) != nil || stat.Type == unix.TMPFS_MAGIC
}

// mountDevice returns the device number under which the kernel lists the locks of path.
// On btrfs and overlayfs that is not the one that stat gives.
func mountDevice(path string) uint64 { return deviceOf(mountsOf("self").withID(mountID(path))) }
