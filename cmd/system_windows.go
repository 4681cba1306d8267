package cmd

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"runlock/backends"
)

const (
	logFlags      = 0
	cannotRunCure = "start a script through its interpreter, and pass awkward text in a variable"
)

func signalName(sig syscall.Signal) string {
	if sig == syscall.SIGINT {
		return "Ctrl-C"
	}
	return "the request to close"
}

func isSuperuser() bool { return windows.GetCurrentProcessToken().IsElevated() }

func openSharedDir(string, time.Duration) (backends.Backend, error) {
	return nil, errors.New("--shared-dir is not safe on Windows, where two runs could both win a rename; " +
		"use --dir on a share, --mysql or --postgres")
}

func checkSyslog() error {
	return errors.New("there is no syslog on Windows; give --log the path of a file")
}

func writeSyslog(logEvent, string) error { return nil } // the run has been refused

func surviveBrokenPipes() {}

func shellCommand(line string) []string {
	return []string{cmp.Or(os.Getenv("ComSpec"), "cmd.exe"), "/d", "/s", "/c", line}
}

func isProgram(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

// raise leaves it to the exit status, since no process dies of a signal here.
func (ending) raise() {}

// overwritesStdout is false, since cmd.exe cannot redirect to a file that a holder has open.
func overwritesStdout() bool { return false }
