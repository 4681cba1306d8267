package filename_test

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"runlock/backends/internal/filename"
	"runlock/internal/test/bed"
	"runlock/internal/test/bed/skip"
)

// On ext4 a new directory usually gets the inode number of one that was just removed.
func TestNewDirectoryIsNotTakenForARemovedOne(t *testing.T) {
	parent := t.TempDir()
	var stat unix.Statx_t
	bed.Must(t, unix.Statx(unix.AT_FDCWD, parent, 0, unix.STATX_BTIME, &stat))
	if stat.Mask&unix.STATX_BTIME == 0 {
		skip.Because(t, "needs a file system with birth times")
	}
	for range 5 {
		bed.Must(t, os.Mkdir(parent+"/old", 0o700))
		old := filename.LockIDs(parent+"/old", "job")
		awaitLaterFileTime(t, parent+"/old")
		bed.Must(t, os.Remove(parent+"/old"))
		bed.Must(t, os.Mkdir(parent+"/new", 0o700))
		for _, id := range filename.LockIDs(parent+"/new", "job") {
			if slices.Contains(old, id) {
				t.Fatalf("both directories have the ID %q", id)
			}
		}
		bed.Must(t, os.Remove(parent+"/new"))
	}
}

// awaitLaterFileTime is needed because file times advance only with the kernel's tick.
func awaitLaterFileTime(t *testing.T, dir string) {
	first, err := os.Stat(dir)
	bed.Must(t, err)
	bed.Await(t, "a later file time", func() bool {
		bed.Must(t, unix.Utimes(dir, nil))
		now, err := os.Stat(dir)
		bed.Must(t, err)
		return now.ModTime().After(first.ModTime())
	})
}
