package flock

import (
	"os"
	"syscall"
	"testing"
	"time"

	"runlock/backends"
)

// copyDescriptor keeps this process's descriptor on path open until the test ends. So does a child
// that another goroutine has forked, until its exec.
func copyDescriptor(t *testing.T, path string) {
	t.Helper()
	file, err := os.Stat(path)
	must(t, err)
	copied, err := syscall.Dup(findDescriptor(file, func(int) bool { return true }))
	must(t, err)
	t.Cleanup(func() { _ = syscall.Close(copied) })
}

func TestAForkDoesNotKeepAReleasedRunAlive(t *testing.T) {
	dir := t.TempDir()
	b := New(dir, 0)
	claim := backends.Claim{Key: backends.Key{Name: "job", Slot: 1}, Run: "e25194c4972babaa"}
	held, err := b.(backends.Locker).Lock(t.Context(), claim, 0)
	must(t, err)
	record := backends.Record{Claim: claim, Process: backends.Process{Host: "h", User: "u", PID: 7, Program: "p", Started: time.Now()}}
	must(t, b.Save(t.Context(), record, false))
	copyDescriptor(t, dir+"/job.lock"+recordSuffix)
	must(t, held.Release(t.Context()))

	seen, err := b.Inspect(t.Context(), "job")
	must(t, err)
	if len(seen) != 1 || seen[0].Held || seen[0].Record == nil {
		t.Errorf("a released lock is seen as %+v", seen)
	}
}

func TestAForkDoesNotKeepTheNextRunOutOfAFileOnSMB(t *testing.T) {
	dir := t.TempDir()
	path := dir + "/job.lock"
	must(t, os.WriteFile(path, nil, 0o600))
	smb := share{mandatory: true}
	leave, err := smb.enter(path)
	must(t, err)
	copyDescriptor(t, dir)
	leave()

	leave, err = smb.enter(path)
	if err != nil {
		t.Fatalf("the next run gets %v", err)
	}
	leave()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
