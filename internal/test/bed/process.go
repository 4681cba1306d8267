//go:build linux || windows

package bed

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Process is one that a test started. It is killed when the test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr string
	done           chan struct{}
}

// Launch starts a command. Its output goes to files, which unlike pipes a daemon cannot hold up.
func Launch(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	base := scratch + "/" + Unique("p")
	p := &Process{t: t, cmd: cmd, stdout: base + ".out", stderr: base + ".err", done: make(chan struct{})}
	stdout, stderr := appendTo(t, p.stdout), appendTo(t, p.stderr)
	defer func() { _, _ = stdout.Close(), stderr.Close() }()
	if cmd.Stdout == nil {
		cmd.Stdout = stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = stderr
	}
	Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return p
}

func appendTo(t testing.TB, path string) *os.File {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	Must(t, err)
	return f
}

// Start starts runlock.
func Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return Launch(t, Command(append([]string{Binary(t)}, args...)...))
}

// Run runs runlock to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Start(t, args...).Wait()
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal to a process that must still be running.
func (p *Process) Signal(sig syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.t.Fatalf("sending %v: %v; stderr: %s", sig, err, Read(p.stderr))
	}
}

// Running reports whether the process has not ended yet.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Stderr returns what the process has printed there so far.
func (p *Process) Stderr() string { return Read(p.stderr) }

// AwaitStderr returns once the process has printed the given text.
func (p *Process) AwaitStderr(text string) {
	p.t.Helper()
	Await(p.t, fmt.Sprintf("%q on stderr", text), func() bool { return !p.Running() || strings.Contains(Read(p.stderr), text) })
	if stderr := Read(p.stderr); !strings.Contains(stderr, text) {
		p.t.Fatalf("the process ended without %q; stderr: %s", text, stderr)
	}
}

// Wait returns how the process ended.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(2 * awaitLimit):
		p.t.Fatalf("%q is still running; stderr: %s", p.cmd.Args, Read(p.stderr))
	}
	r := Result{t: p.t, args: p.cmd.Args[1:], Status: p.cmd.ProcessState.ExitCode(), Stdout: readOutput(p.stdout), Stderr: readOutput(p.stderr)}
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		r.Signal = status.Signal()
	}
	return r
}
