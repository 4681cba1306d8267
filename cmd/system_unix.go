//go:build unix

package cmd

import (
	"cmp"
	"log/syslog"
	"os"
	"os/signal"
	"path"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"runlock/backends"
	"runlock/backends/mkdir"
)

const (
	// logFlags keep a FIFO or a terminal from holding runlock up.
	logFlags      = syscall.O_NONBLOCK | syscall.O_NOCTTY
	cannotRunCure = "check its permissions and its #! line"
)

func signalName(sig syscall.Signal) string { return unix.SignalName(sig) }

func isSuperuser() bool { return os.Geteuid() == 0 }

func openSharedDir(dir string, lease time.Duration) (backends.Backend, error) {
	return mkdir.New(dir, lease), nil
}

func checkSyslog() error { return nil }

// surviveBrokenPipes keeps Go from ending the program, and the job with it, when stderr's reader
// has gone.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// shellCommand uses the caller's shell, unless that is one of the non-shells of service accounts.
func shellCommand(line string) []string {
	shell := os.Getenv("SHELL")
	if base := path.Base(shell); shell == "" || base == "nologin" || base == "false" {
		shell = "/bin/sh"
	}
	return []string{shell, "-c", line}
}

// overwritesStdout is true after >FILE. With 2>&1 the file is a log, and with >> nothing was lost.
func overwritesStdout() bool {
	out, err := os.Stdout.Stat()
	if err != nil || !out.Mode().IsRegular() {
		return false
	}
	flags, _ := unix.FcntlInt(uintptr(unix.Stdout), unix.F_GETFL, 0)
	stderr, _ := os.Stderr.Stat()
	return flags&unix.O_APPEND == 0 && !os.SameFile(out, stderr)
}

func writeSyslog(event logEvent, text string) error {
	priority := syslog.LOG_INFO
	if event == logTimeout || event == logLost || event == logError {
		priority = syslog.LOG_ERR
	}
	w, err := syslog.New(syslog.LOG_USER|priority, "runlock")
	if err != nil {
		return err
	}
	_, err = w.Write([]byte(text))
	return cmp.Or(err, w.Close())
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// raise dies of HUP, INT or TERM, which systemd takes for a clean stop and a shell for the end of
// its loop. The kernel does not let PID 1 kill itself.
func (e ending) raise() {
	fatal := e.signal == syscall.SIGHUP || e.signal == syscall.SIGINT || e.signal == syscall.SIGTERM
	if !fatal || os.Getpid() == 1 || signal.Ignored(e.signal) {
		return
	}
	signal.Reset(e.signal)
	_ = syscall.Kill(os.Getpid(), e.signal)
	time.Sleep(time.Second) // another thread may be the one that gets it
}
