package flock

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A mount is a line of /proc/self/mountinfo.
type mount struct {
	id, device, root, point string
}

// lastMount returns the topmost mount that matches, or a zero one.
func lastMount(match func(mount) bool) (found mount) {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(table)) {
		if f := strings.SplitN(line, " ", 6); len(f) == 6 {
			if m := (mount{id: f[0], device: f[2], root: f[3], point: f[4]}); match(m) {
				found = m
			}
		}
	}
	return found
}

// hasPrivateTmp recognises both PrivateTmp=yes and PrivateTmp=disconnected.
func hasPrivateTmp() bool {
	root := lastMount(func(m mount) bool { return m.point == "/var/tmp" }).root
	return strings.Contains(root, "/systemd-private-") || root == "/var-tmp"
}

// mountDevice returns the device number under which the kernel lists the locks of path.
// On btrfs and overlayfs that is not the one that stat gives.
func mountDevice(path string) uint64 {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_MNT_ID, &stat) != nil {
		return 0
	}
	id := strconv.FormatUint(stat.Mnt_id, 10)
	var major, minor uint32
	_, _ = fmt.Sscanf(lastMount(func(m mount) bool { return m.id == id }).device, "%d:%d", &major, &minor)
	return unix.Mkdev(major, minor)
}
