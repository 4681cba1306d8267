package conformance

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"runlock/backends"
	"runlock/backends/flock"
	"runlock/backends/mkdir"
	"runlock/backends/mysql"
	"runlock/internal/test/bed"
)

// Other releases find survivors by these texts, so none may change.
func TestIdentitiesAreAStoredFormat(t *testing.T) {
	inode := func(path string) string {
		var stat syscall.Stat_t
		bed.Must(t, syscall.Stat(path, &stat))
		return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
	}
	dir := bed.Dir(t)
	var stat unix.Statx_t
	bed.Must(t, unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_BTIME, &stat))
	birth := ""
	if stat.Mask&unix.STATX_BTIME != 0 {
		birth = fmt.Sprintf(":%d.%09d", stat.Btime.Sec, stat.Btime.Nsec)
	}
	inDir := func(entry string) []string {
		view := inode("/proc/self/ns/mnt") + "\x00" + inode("/")
		return []string{"path\x00" + view + "\x00" + dir + "\x00" + entry, "inode\x00" + inode(dir) + birth + "\x00" + entry}
	}
	for _, c := range []struct {
		backend backends.Backend
		ids     []string
	}{
		{flock.New(dir+"/", 0), inDir("job.lock@2.lock")},
		{mkdir.New(dir+"/.", time.Minute), inDir("job.lockdir/2")},
		{
			mysql.New(mysql.Options{Source: "mysql://u@127.0.0.1"}),
			[]string{"mysql\x00127.0.0.1:3306\x00job\x002"},
		},
		{
			mysql.New(mysql.Options{Source: "u@unix(" + dir + "/sock)/", StateDB: "state"}),
			[]string{"mysql\x00" + dir + "/sock\x00job\x002"},
		},
	} {
		if got := c.backend.LockIDs(backends.Key{Name: "job", Slot: 2}); !slices.Equal(got, c.ids) {
			t.Errorf("the IDs are %q, want %q", got, c.ids)
		}
	}
}
