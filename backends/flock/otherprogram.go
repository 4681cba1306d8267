package flock

import (
	"fmt"
	"io/fs"
	"os"

	"runlock/internal/proc"
)

// otherProgramIn returns the live process that a lock file's content names, unless runlock may have
// written that; see [pidFile].
func otherProgramIn(content []byte, path string, file fs.FileInfo) (p proc.Process, ok bool) {
	p, ok = processNamedBy(content, file)
	if !ok || p.PID == os.Getpid() {
		return p, false
	}
	last, _, err := readRecord(path, shareOf(path), nil)
	if err != nil {
		return p, !isThere(path + recordSuffix) // one that cannot be read may have this PID
	}
	return p, last.PID != p.PID
}

// refuseOtherProgram is for a lock file that nobody else has locked. If its content is the PID of a
// running program, the job would run beside that program.
func refuseOtherProgram(content []byte, path string, file fs.FileInfo) error {
	other, running := otherProgramIn(content, path, file)
	if !running {
		return nil
	}
	return fmt.Errorf("%q has the PID of %q (pid %d), which is running but has not locked it; "+
		"stop that program and start it through runlock, or lock another file", path, other.Program, other.PID)
}

// refuseBeforeLocking keeps a run that will be refused from making files beside the program's.
func refuseBeforeLocking(path string) error {
	file, err := statLockFile(path)
	if err != nil {
		return nil // taking the lock reports it
	}
	refusal := refuseOtherProgram(readPID(path, file), path, file)
	if refusal == nil {
		return nil
	}
	if _, held, _ := new(kernelLocks).holder(path, file); held {
		return nil
	}
	return refusal
}
