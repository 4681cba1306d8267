//go:build unix

package job

import (
	"slices"
	"syscall"

	"runlock/internal/proc"
)

// members lists the job's processes in and outside the group of its first, parents before their
// children. Both are empty where the system cannot list them.
func (j *Job) members() (inside, outside []proc.Process) {
	group := j.currentGroup()
	for _, p := range j.family.list() {
		if p.Group == group {
			inside = append(inside, p)
		} else {
			outside = append(outside, p)
		}
	}
	return inside, outside
}

// Terminate sends TERM to all of the job, and CONT so that a stopped process acts on it.
func (j *Job) Terminate() { j.signalAll(syscall.SIGTERM, syscall.SIGCONT) }

// Kill sends KILL to all of the job. A process outside the group can fork while the others are
// listed, so repeat it until [Job.Gone].
func (j *Job) Kill() {
	// The group first: listing processes takes time that a lease may not have.
	j.signalGroup(nil, syscall.SIGKILL)
	j.signalAll(syscall.SIGKILL)
}

// Suspend stops all of the job until [Job.Resume]. At a terminal it does nothing: the shell would take
// that for Ctrl-Z.
func (j *Job) Suspend() {
	if j.place != inCallersGroup {
		j.signalGroup(nil, syscall.SIGSTOP) // first, as in Kill
		j.signalAll(syscall.SIGSTOP)
	}
}

// Resume wakes children before their parents. A parent such as su(1) stops itself if it finds its child stopped.
func (j *Job) Resume() {
	if j.place != inCallersGroup {
		inside, outside := j.members()
		slices.Reverse(outside)
		signalEach(outside, syscall.SIGCONT)
		j.signalGroup(inside, syscall.SIGCONT)
	}
}

func (j *Job) signalAll(sigs ...syscall.Signal) {
	inside, outside := j.members()
	for _, sig := range sigs {
		j.signalGroup(inside, sig)
		signalEach(outside, sig)
	}
}

// TerminateRest is Terminate for what the first process left behind. It spares a second TERM to
// processes that got a forwarded one, and to the helpers that they start while cleaning up.
func (j *Job) TerminateRest() {
	if j.gotTerm == nil {
		j.Terminate()
		return
	}
	inside, outside := j.members()
	for _, p := range inside {
		if j.gotTerm[p.PID] || j.gotTerm[p.Parent] {
			j.gotTerm[p.PID] = true
			continue
		}
		_ = syscall.Kill(p.PID, syscall.SIGTERM)
	}
	signalEach(outside, syscall.SIGTERM)
	j.signalAll(syscall.SIGCONT)
}

// Gone reports whether no process of the job is left. Ask only after [Job.Reaped].
func (j *Job) Gone() bool {
	if j.family.hasBystanders() {
		// Twice, since one listing can miss a process that forks and exits during it.
		for range 2 {
			if len(j.family.list()) > 0 {
				return false
			}
		}
		return true
	}
	select {
	case <-j.childless:
		return adoptsOrphans || j.place == inCallersGroup || syscall.Kill(-j.group, 0) == syscall.ESRCH
	default:
		return false
	}
}
