//go:build unix

package job

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// firstInherited is the lowest number of a descriptor that runlock adds to the job's. Scripts use 3
// to 9 by number, and shells those from 10 up and from 63 down. Past 63 the kernel takes
// milliseconds to grow its table.
const firstInherited = 40

// A Job is a started command and its descendants. Its methods are for one goroutine.
type Job struct {
	pid    int
	group  int // in which the first process was last seen
	place  placement
	exited chan Exit
	reaped bool
	// changed gets a tick when a child of runlock has ended, and childless is closed when none is left.
	changed, childless chan struct{}

	family family
	// startGroupSwitch is for the group in which the job starts, and ownGroupSwitch for a group
	// that its first process may make.
	startGroupSwitch, ownGroupSwitch killSwitch
	mark                             mark
	// gotTerm holds the processes that a forwarded TERM reached.
	gotTerm map[int]bool
}

// Start runs a command with runlock's own standard streams.
// Its error is a *StartError if the fault lies with the command.
func Start(spec Spec) (*Job, error) {
	path, err := lookPath(spec.Argv[0])
	if err != nil {
		return nil, err
	}
	j := &Job{
		place:     placeJob(),
		group:     syscall.Getpgrp(),
		exited:    make(chan Exit, 1),
		changed:   make(chan struct{}, 1),
		childless: make(chan struct{}),
	}
	j.family = adoptOrphans()
	// os/exec would refuse programs found through "." and put its own files in the job's way.
	attr := &syscall.ProcAttr{Env: spec.environment(), Files: []uintptr{0, 1, 2}, Sys: procAttr()}
	if spec.Stderr != nil {
		attr.Files[2] = spec.Stderr.Fd()
	}
	if j.place != inCallersGroup {
		j.group, err = newGroup()
		if err != nil {
			return nil, errNoProcess(err)
		}
		attr.Sys.Setpgid = true
		attr.Sys.Pgid = j.group
	}
	if j.place == inOwnForeground {
		attr.Sys.Ctty, err = openTerminal()
		attr.Sys.Foreground = err == nil
	}
	err = j.spawnGuarded(path, spec, attr)
	reapLeader(attr.Sys.Pgid)
	if err != nil {
		return nil, err
	}
	go j.reap()
	return j, nil
}

// spawnGuarded starts the first process, with the kill switches and the mark in place.
func (j *Job) spawnGuarded(path string, spec Spec, attr *syscall.ProcAttr) (err error) {
	// Make both before the fork, so that running out of descriptors cannot leave a job without them.
	j.startGroupSwitch, err = newKillSwitch()
	if err != nil {
		return err
	}
	j.ownGroupSwitch, err = newKillSwitch()
	if err != nil {
		j.startGroupSwitch.disarm()
		return err
	}
	// Arm before the fork, since the job may have children before runlock runs again.
	if j.hasGroupToItself() {
		j.startGroupSwitch.arm(j.group)
	}
	j.mark = newMark(spec.Lock)
	for _, fd := range spec.Inherit {
		copied := inheritable(fd)
		defer closeDescriptor(copied)
	}
	j.pid, err = spawn(path, spec.Argv, attr)
	if err != nil {
		j.Disown()
		return err
	}
	j.ownGroupSwitch.arm(j.pid) // no sooner: the kernel takes only the ID of a process that exists
	if j.group == 0 && j.place != inCallersGroup {
		j.group = j.pid
	}
	return nil
}

// inheritable returns a copy of a descriptor that survives exec, or -1.
func inheritable(fd int) int {
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD, firstInherited)
	if err != nil { // the limit on open files is very low
		copied, _ = unix.FcntlInt(uintptr(fd), unix.F_DUPFD, 0)
	}
	return copied
}

func closeDescriptor(fd int) { _ = syscall.Close(fd) }

// PID returns the ID of the job's first process.
func (j *Job) PID() int { return j.pid }

// Exited delivers, once, how the first process ended. Call [Job.Reaped] on receiving it.
func (j *Job) Exited() <-chan Exit { return j.exited }

// Reaped notes that the first process is gone, so its ID may now be another's.
func (j *Job) Reaped() { j.reaped = true }

// Changed ticks when [Job.Gone] may have become true. Outside Linux it can become so without a tick.
func (j *Job) Changed() <-chan struct{} { return j.changed }

// Disown lets whatever is left of the job outlive runlock.
func (j *Job) Disown() {
	j.mark.clear()
	j.startGroupSwitch.disarm()
	j.ownGroupSwitch.disarm()
}

// hasGroupToItself reports whether the job's process group holds no bystander.
func (j *Job) hasGroupToItself() bool {
	if j.place != inCallersGroup {
		return true
	}
	// An interactive shell makes a group for each pipeline, led by its first command.
	leadsGroup := j.group == os.Getpid()
	feedsPipeline := isPipe(1) || isPipe(2)
	return leadsGroup && !feedsPipeline && !j.family.hasBystanders()
}

// reap collects the first process and every orphan that falls to runlock.
func (j *Job) reap() {
	defer offer(j.changed, struct{}{})
	defer close(j.childless)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid != j.pid:
			offer(j.changed, struct{}{})
		case status.Signaled():
			offer(j.exited, Exit{Signal: status.Signal()})
		default:
			offer(j.exited, Exit{Code: status.ExitStatus()})
		}
	}
}
