//go:build linux

package bed

import (
	"os/exec"
	"sync"
	"testing"

	"runlock/internal/test/bed/skip"
)

// A Release is a commit from which a runlock can be built.
type Release struct{ Version, Commit string }

// LastRelease is the one with which this runlock must work together.
var LastRelease = Release{Version: "0.3.0", Commit: "6e7b48d"}

var releaseBinaries = struct {
	sync.Mutex
	paths map[Release]string
}{paths: map[Release]string{}}

// Binary builds the release from the repository's history, as make does.
func (r Release) Binary(t testing.TB) string {
	t.Helper()
	releaseBinaries.Lock()
	defer releaseBinaries.Unlock()
	if releaseBinaries.paths[r] == "" {
		path, err := buildStatic(r.unpack(t))
		Must(t, err)
		releaseBinaries.paths[r] = path
	}
	return releaseBinaries.paths[r]
}

// unpack returns a new directory with the release's source.
func (r Release) unpack(t testing.TB) string {
	t.Helper()
	if exec.Command("git", "-C", Root(), "cat-file", "-e", r.Commit).Run() != nil {
		skip.Because(t, "needs commit %s of the repository; use a full clone", r.Commit)
	}
	source := Dir(t)
	archive := source + ".tar"
	mustRun(t, exec.Command("git", "-C", Root(), "archive", "-o", archive, r.Commit))
	mustRun(t, exec.Command("tar", "-x", "-f", archive, "-C", source))
	return source
}

func mustRun(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
}
