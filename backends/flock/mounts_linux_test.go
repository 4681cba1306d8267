package flock

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOddMountsHideNoOthers(t *testing.T) {
	all := parseMounts("1 0 0:30 / /layers rw - overlay overlay " +
		strings.Repeat("lowerdir+=/layer,", 5000) + "rw\n" +
		"2 1 0:31 / /unnamed rw - tmpfs  rw\n" +
		`3 1 259:300 /a /my\040share rw shared:1 master:2 - nfs host:/a rw,nolock` + "\n")
	if m := all.withID(2); m.FSType != "tmpfs" {
		t.Errorf("the mount without a source is %+v", m)
	}
	m := all.withID(3)
	if m.Mountpoint != "/my share" || m.VFSOptions != "rw,nolock" || deviceOf(m) != unix.Mkdev(259, 300) {
		t.Errorf("the share is %+v", m)
	}
	if m := all.withID(noMountID); *m != (mount{}) {
		t.Errorf("an unknown mount is %+v", m)
	}
}
