//go:build linux

package bed

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	static = sync.OnceValues(func() (string, error) { return buildStatic(Root()) })
	racy   = sync.OnceValues(func() (string, error) { return build(Root(), "CGO_ENABLED=1", "-race") })
)

// Binary returns the path of runlock, built with the race detector if the test is.
func Binary(t testing.TB) string {
	t.Helper()
	info, _ := debug.ReadBuildInfo()
	if !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return StaticBinary(t)
	}
	path, err := racy()
	Must(t, err)
	return path
}

// StaticBinary is [Binary] without the race detector, for tests of size and for those that run thousands.
func StaticBinary(t testing.TB) string {
	t.Helper()
	path, err := static()
	Must(t, err)
	return path
}

// An Extra is a Go file that is added beside the one that [Mutant] changes.
type Extra string

// Mutant builds a runlock in which one piece of one source file is replaced.
func Mutant(t testing.TB, file, old, replacement string, extras ...Extra) string {
	t.Helper()
	binary, err := buildStatic(Root(), "-overlay", Overlay(t, file, old, replacement, extras...))
	Must(t, err)
	return binary
}

// Overlay returns the value of go's flag -overlay for the source of a [Mutant].
func Overlay(t testing.TB, file, old, replacement string, extras ...Extra) string {
	t.Helper()
	path, dir := filepath.Join(Root(), file), Dir(t)
	source := Read(path)
	if strings.Count(source, old) != 1 {
		t.Fatalf("%s does not have exactly one %q", file, old)
	}
	files := map[string]string{path: Write(t, dir+"/changed.go", strings.Replace(source, old, replacement, 1))}
	for _, extra := range extras {
		name := "/" + Unique("extra") + ".go"
		files[filepath.Dir(path)+name] = Write(t, dir+name, string(extra))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{files})
	Must(t, err)
	return Write(t, dir+"/overlay.json", string(overlay))
}

// buildStatic has the flags of make, so that all such builds share their compiled packages.
func buildStatic(source string, flags ...string) (string, error) {
	return build(source, "CGO_ENABLED=0", append(flags, "-trimpath")...)
}

func build(source, cgo string, flags ...string) (string, error) {
	path := filepath.Join(scratch, Unique("bin"), "runlock")
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", path}, flags, []string{"."})...)
	cmd.Dir, cmd.Env = source, append(os.Environ(), cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building runlock: %w\n%s", err, out)
	}
	return path, nil
}

// Env is the environment of the processes that tests start: none of the developer's settings, and not their lock directory.
func Env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"RUNLOCK_DIR=" + scratch + "/locks",
		"GORACE=atexit_sleep_ms=0 log_path=" + scratch + "/race",
	}
}
