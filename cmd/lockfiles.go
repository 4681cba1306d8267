package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"runlock/backends"
	"runlock/backends/flock"
	"runlock/cmd/text"
	"runlock/guard"
	"runlock/internal/lockpath"
	"runlock/internal/proc"
)

// lockFilesInUse returns the lock files that runs on this host name by a path, if they read their pauses from dir.
// That directory has no trace of them, so it goes by their command lines. It finds them only on Linux.
func lockFilesInUse(dir string) (paths []string) {
	self, _ := proc.Read(os.Getpid())
	defaultDirs := flock.DefaultDirs()
	for _, p := range proc.All() {
		if p.Program != self.Program {
			continue
		}
		var f wrapFlags
		flags := pflag.NewFlagSet("runlock", pflag.ContinueOnError)
		f.define(flags)
		if flags.Parse(p.Args()[1:]) != nil || !f.backend.isFlock() {
			continue
		}
		itsDir := cmp.Or(f.backend.dir.value, p.Getenv("RUNLOCK_DIR"), defaultDirs[strconv.Itoa(p.UID())])
		if itsDir == "" || !lockpath.Same(seenFrom(p, itsDir), dir) {
			continue
		}
		for _, need := range append(f.req.With, guard.Need{Name: f.name.value}) {
			if lockpath.Is(need.Name) {
				paths = append(paths, seenFrom(p, need.Name))
			}
		}
	}
	return paths
}

// seenFrom does not clean the path, since it may lead through links.
func seenFrom(p proc.Process, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return p.Dir() + "/" + path
}

// checkNameIsNoLockedFile refuses a local name that is also a locked file in the working directory, as when
// "flock -n FILE" has become "runlock -n FILE". A run that is going may have that file itself, so a busy name passes.
func checkNameIsNoLockedFile(backend backends.Backend, name string) error {
	if lockpath.Is(name) || !exists(name) {
		return nil
	}
	file := "./" + name
	holder, locked := holderOf(backend, file)
	if !locked {
		return nil
	}
	if _, busy := holderOf(backend, name); busy {
		return nil
	}
	return fmt.Errorf("-n %q is a name, but the file of that name is locked by %s; for the file, write -n %s, or else choose another name",
		name, text.Holder(holder), text.QuoteWord(file))
}

// holderOf finds none if it cannot look. The run reports that for its own lock, and a file that this
// user cannot open is not one that the same line could lock.
func holderOf(backend backends.Backend, name string) (backends.LockStatus, bool) {
	reports, _ := guard.Survey(context.Background(), backend, guard.SurveyRequest{Name: name})
	for _, report := range reports {
		if i := slices.IndexFunc(report.Slots, func(s backends.LockStatus) bool { return s.Held }); i >= 0 {
			return report.Slots[i], true
		}
	}
	return backends.LockStatus{}, false
}
