package guard

import (
	"os"
	"syscall"
	"time"

	"runlock/guard/internal/job"
)

const (
	// sweepInterval is how often runlock looks whether the rest of a job is gone.
	sweepInterval = 10 * time.Millisecond
	// unkillableAfter is how long a process may outlast KILL before the user hears of it.
	unkillableAfter = 5 * time.Second
)

// A supervisor sees a job through to its end.
type supervisor struct {
	*run
	job     *job.Job
	outcome Outcome

	exited    bool // the first process is gone
	signalled bool // the job got a TERM, INT or QUIT that was meant for runlock
	hurried   bool // someone is waiting for runlock to leave
	lost      bool

	killAt time.Time // zero while no KILL is due
	kill   <-chan time.Time
	killed time.Time // when the first KILL went out
	warned bool
	sweep  <-chan time.Time
}

// supervise returns when the lock may be released. It also reports whether to do so without delay.
func (r *run) supervise(j *job.Job) (outcome Outcome, hurried bool) {
	defer j.Disown()
	s := &supervisor{run: r, job: j, outcome: Outcome{Result: Ran}}
	var overtime <-chan time.Time
	if r.MaxTime > 0 {
		overtime = time.After(r.MaxTime)
	}
	for done := false; !done; {
		select {
		case status := <-j.Exited():
			done = s.firstExited(status)
		case sig := <-r.signals:
			s.forward(sig)
		case loss := <-r.keeper.losses:
			s.lockLost(loss)
		case reason := <-r.recorder.stops:
			s.hurried = true
			s.stop(Event{Step: Stopping, Reason: reason})
		case <-overtime:
			s.stop(Event{Step: Stopping, Reason: ByMaxTime})
		case <-s.kill:
			s.killed = time.Now()
			done = s.swept()
			r.emit(Event{Step: Killing})
		case <-s.sweep:
			done = s.swept()
		}
	}
	return s.outcome, s.hurried || s.signalled
}

// firstExited reports whether the job is over now that its first process is.
func (s *supervisor) firstExited(status syscall.WaitStatus) bool {
	s.exited = true
	s.job.Reaped()
	s.job.AwaitKeyboard()
	for len(s.signals) > 0 {
		s.forward(<-s.signals)
	}
	if status.Signaled() {
		s.outcome.Signal = status.Signal()
	} else {
		s.outcome.Code = status.ExitStatus()
	}
	switch {
	case s.outcome.Stopped != "": // all of the job has had its TERM
	case s.signalled || status.Signaled():
		s.job.TerminateRest()
		// After a signal its sender decides how long clean-up may take.
		if !s.signalled || s.GraceAfterSignal {
			s.killBy(time.Now().Add(s.Grace))
		}
	default:
		return true // whatever it left behind is a daemon
	}
	return s.swept()
}

func (s *supervisor) forward(sig os.Signal) {
	number := sig.(syscall.Signal)
	delivery := s.job.Forward(number)
	s.signalled = s.signalled || delivery != job.Informed
	if delivery == job.AskedToEnd && s.GraceAfterSignal {
		s.killBy(time.Now().Add(s.Grace))
	}
	if delivery != job.Typed {
		s.emit(Event{Step: Forwarded, Signal: number})
	}
}

func (s *supervisor) lockLost(l loss) {
	if s.ContinueOnLoss {
		s.emit(Event{Step: Lost, Err: l.cause})
		return
	}
	s.hurried = true
	s.killBy(l.killBy)
	if !s.lost {
		s.lost = true
		s.stop(Event{Step: Lost, Reason: ByLoss, Err: l.cause})
	}
}

// stop begins to stop the job, unless that is under way. The event goes out last, since the
// job's end must not wait for anyone's stderr.
func (s *supervisor) stop(e Event) {
	first := s.outcome.Stopped == ""
	if first {
		s.outcome.Stopped = e.Reason
		s.job.Terminate()
		s.killBy(time.Now().Add(s.Grace))
	}
	if first || e.Step == Lost {
		s.emit(e)
	}
}

// killBy has KILL sent at the given time at the latest.
func (s *supervisor) killBy(t time.Time) {
	if s.killed.IsZero() && (s.killAt.IsZero() || t.Before(s.killAt)) {
		s.killAt, s.kill = t, time.After(time.Until(t))
	}
}

// swept reports whether all of the job is gone, and if not, arranges to look again.
func (s *supervisor) swept() bool {
	if s.exited && s.job.Gone() {
		return true
	}
	pause := sweepInterval
	if !s.killed.IsZero() {
		s.job.Kill()
		if time.Since(s.killed) > unkillableAfter {
			pause = time.Second
			if !s.warned {
				s.warned = true
				s.emit(Event{Step: Unkillable})
			}
		}
	}
	s.sweep = time.After(pause)
	return false
}
