//go:build linux

package mkdir_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"runlock/internal/test/bed"
)

// privateDir returns a directory with entries that runlock would sweep, overwrite or take over if they were its own,
// and a check that nothing in it has changed.
func privateDir(t *testing.T) (dir string, check func()) {
	dir = bed.Dir(t)
	for _, level := range []string{dir, dir + "/1"} {
		for _, sub := range []string{"/old-a", "/new-b", "/e25194c4972babaa-1-1", "/held/e25194c4972babaa-1-1"} {
			bed.Must(t, os.MkdirAll(level+sub, 0o755))
		}
		for _, file := range []string{"/old-a/data", "/new-b/data", "/record", "/stop"} {
			bed.Write(t, level+file, "precious")
		}
	}
	state := func() (text string) {
		for _, path := range append(tree(t, dir), ".") {
			info, err := os.Lstat(dir + "/" + path)
			bed.Must(t, err)
			text += fmt.Sprintln(path, info.Size(), info.ModTime())
		}
		return text
	}
	before := state()
	return dir, func() {
		t.Helper()
		if after := state(); after != before {
			t.Errorf("the private directory went from\n%sto\n%s", before, after)
		}
	}
}

var levels = []string{"job.lockdir", "job.lockdir/1", "job.lockdir/1/held"}

func TestLinkAtAnyLevelIsRefused(t *testing.T) {
	t.Parallel()
	for _, level := range levels {
		private, check := privateDir(t)
		dir := bed.Dir(t)
		link := dir + "/" + level
		bed.Must(t, os.MkdirAll(filepath.Dir(link), 0o755))
		bed.Must(t, os.Symlink(private, link))
		host(dir).start(t, "3s", "echo", "ran").Wait().Complained(125, `"`+link+`" is a symbolic link`)
		host(dir).start(t, "3s", "--replace", "echo", "ran").Wait().Complained(125, link)
		host(dir).status(t).Complained(125, link)
		bed.Run(t, "stop", "--shared-dir", dir, "job").Complained(125, link)
		check()
	}
}

func TestLinksAmongTheLitterAreNotFollowed(t *testing.T) {
	t.Parallel()
	private, check := privateDir(t)
	dir := bed.Dir(t)
	slot := dir + "/job.lockdir/1"
	bed.Must(t, os.MkdirAll(slot+"/old-1", 0o755))
	for link, target := range map[string]string{"old-1/inner": "", "old-2": "", "new-3": "", "record": "/record", "stop": "/stop"} {
		bed.Must(t, os.Symlink(private+target, slot+"/"+link))
	}
	host(dir).start(t, "3s", "--once-per", "1d", "echo", "ran").Wait().Complained(125, slot+`/record" is a symbolic link`)
	first, _ := host(dir).hold(t, "3s", bed.Simple)
	bed.Run(t, "stop", "--shared-dir", dir, "job").Silent(0)
	first.Wait().Exited(123)
	check()
}

func TestSharedDirectoryItselfMayBeALink(t *testing.T) {
	t.Parallel()
	link := bed.Dir(t) + "/link"
	bed.Must(t, os.Symlink(bed.Dir(t), link))
	host(link).start(t, "3s", "--once-per", "1d", "echo", "ran").Wait().Printed("ran\n")
}

func TestSlow_LinkThatAppearsBetweenTwoCalls(t *testing.T) {
	for _, level := range levels {
		t.Run(level, func(t *testing.T) {
			private, check := privateDir(t)
			dir := bed.Dir(t)
			var swaps sync.WaitGroup
			t.Cleanup(swaps.Wait)
			swaps.Go(func() {
				for t.Context().Err() == nil {
					_ = os.Symlink(private, dir+"/link")
					for range 2 {
						_ = unix.Renameat2(unix.AT_FDCWD, dir+"/link", unix.AT_FDCWD, dir+"/"+level, unix.RENAME_EXCHANGE)
					}
				}
			})
			loop := `for i in $(seq 100); do rm -rf "$0"/job.lockdir/1/held/*-*-?????????????; "$@"; done 2>/dev/null; :`
			bed.Launch(t, bed.Command("sh", "-c", loop, dir, bed.StaticBinary(t), "--shared-dir", dir, "-n", "job", "true")).Wait().Exited(0)
			check()
		})
	}
}
