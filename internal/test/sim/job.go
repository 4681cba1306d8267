package sim

import (
	"slices"
	"syscall"
	"time"

	"runlock/guard/job"
)

// A simJob is a first process and, for some plans, a child that outlives it.
// It does not pause when its runlock is frozen.
type simJob struct {
	p     *process
	slot  int
	locks job.LockIDs
	// worked lasts until the last process is gone. Its end moves forward when the job is signalled.
	worked      span
	unprotected bool // its runlock did not have the lock when it started
	// suspended has the times for which it did no work. They do not make it last longer.
	suspended []span

	firstEnds time.Duration
	exit      job.Exit
	timer     *time.Timer
	exited    chan job.Exit
}

// startJob is called with h.mu held.
func (p *process) startJob(locks job.LockIDs) *simJob {
	now := p.h.now()
	j := &simJob{
		p:           p,
		locks:       locks,
		worked:      span{now, now + p.Job.Length},
		unprotected: !slices.ContainsFunc(p.grants, (*grant).protects),
		firstEnds:   now + p.Job.Length,
		exit:        job.Exit{Code: p.Job.Code},
		exited:      make(chan job.Exit, 1),
	}
	if p.Job.Crashes {
		j.exit, j.worked.to = job.Exit{Signal: syscall.SIGSEGV}, j.firstEnds+p.h.scale()
	}
	if p.HoldForChildren && !p.Job.Crashes {
		j.worked.to += p.Job.Daemon
	}
	j.timer = time.AfterFunc(p.Job.Length, func() {
		p.awaitThaw()
		var exit job.Exit
		p.h.locked(func() {
			exit = j.exit
			p.h.note(p, "sees its job's first process end, at %v; the rest ends at %v", j.firstEnds, j.worked.to)
		})
		j.exited <- exit
	})
	p.job = j
	return j
}

// endAt has all of the job end at the given time at the latest.
func (j *simJob) endAt(t time.Duration, sig syscall.Signal) {
	j.worked.to = min(j.worked.to, t)
	j.endFirstAt(t, sig)
}

func (j *simJob) endFirstAt(t time.Duration, sig syscall.Signal) {
	if t < j.firstEnds {
		j.firstEnds, j.exit = t, job.Exit{Signal: sig}
		j.timer.Reset(t - j.p.h.now())
	}
}

func (j *simJob) Suspend() {
	j.p.act(func() {
		j.suspended = append(j.suspended, span{j.p.h.now(), never})
		j.p.h.note(j.p, "suspends its job")
	})
}

func (j *simJob) Resume() {
	j.p.act(func() {
		for i := range j.suspended {
			j.suspended[i].to = min(j.suspended[i].to, j.p.h.now())
		}
	})
}

func (j *simJob) Terminate() {
	j.Resume()
	j.p.act(func() {
		now := j.p.h.now()
		j.endAt(now+j.p.Job.CleanUp, syscall.SIGTERM)
		if j.p.Job.Forks {
			j.endFirstAt(now, syscall.SIGTERM)
		}
	})
}

func (j *simJob) Forward(syscall.Signal) job.Delivery {
	j.Terminate()
	return job.AskedToEnd
}

func (j *simJob) Kill() { j.p.act(func() { j.endAt(j.p.h.now(), syscall.SIGKILL) }) }

func (j *simJob) Gone() (gone bool) {
	j.p.awaitThaw()
	j.p.h.locked(func() { gone = j.worked.to <= j.p.h.now() || j.p.killed })
	return gone
}

func (j *simJob) TerminateRest()           { j.Terminate() }
func (j *simJob) Exited() <-chan job.Exit  { return j.exited }
func (j *simJob) PID() int                 { return 1000 + j.p.number }
func (j *simJob) Changed() <-chan struct{} { return nil }
func (j *simJob) Reaped()                  {}
func (j *simJob) AwaitKeyboard()           {}
func (j *simJob) Disown()                  {}
