//go:build linux || windows

package bed

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	_ "runlock/cmd" // so that go test does not reuse a result after the binary's source has changed
	"runlock/internal/test/bed/skip"
)

// awaitLimit is how long anything that should happen may take on a busy machine.
const awaitLimit = 60 * time.Second

var (
	scratch string
	atExit  = make(chan func(), 16)
	counter atomic.Int64
)

// Main is the TestMain of a package that uses the test bed.
func Main(m *testing.M) {
	prepare()
	var err error
	if scratch, err = os.MkdirTemp("", "runlock"); err == nil {
		err = os.Chmod(scratch, 0o755) // some tests run as another user
	}
	if err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	for len(atExit) > 0 {
		(<-atExit)()
	}
	races, _ := filepath.Glob(scratch + "/race.*")
	for _, path := range races {
		report, _ := os.ReadFile(path)
		fmt.Printf("FAIL: the race detector found this in runlock:\n%s", report)
		status = 1
	}
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

// Unique returns a word that no other test has.
func Unique(prefix string) string { return fmt.Sprint(prefix, counter.Add(1)) }

// Dir returns a new directory that other users can enter, with a path short enough for a socket.
func Dir(t testing.TB) string {
	dir := filepath.Join(scratch, Unique("d"))
	Must(t, os.Mkdir(dir, 0o755))
	return dir
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Await returns once the condition holds.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	AwaitWithin(t, awaitLimit, what, condition)
}

// AwaitWithin is [Await] for what is slow.
func AwaitWithin(t testing.TB, limit time.Duration, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		begun := time.Now()
		if condition() {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		// A condition that starts a process would otherwise keep a core busy.
		time.Sleep(pause + min(8*time.Since(begun), 500*time.Millisecond))
	}
}

// Read returns a file's content, or nothing if it cannot be read.
func Read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// Write creates or overwrites a file, and returns its path.
func Write(t testing.TB, path, content string) string {
	t.Helper()
	Must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Exists reports whether there is anything at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Tool returns the path of a program, or skips the test and names the Debian package that has it.
func Tool(t testing.TB, program, debianPackage string) string {
	t.Helper()
	for _, name := range []string{program, "/usr/sbin/" + program, "/usr/libexec/" + program} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	skip.Because(t, "needs %s: install Debian's %s", program, debianPackage)
	return ""
}

// Root returns the top of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../../..")
}
