// Package supervise sees a job through to its end. It passes signals on, and stops the job if its lock is
// lost, its time is up, or someone asks.
//
// It promises to return only when all of a stopped job is gone, and to send KILL by the time that a loss names.
package supervise

import (
	"os"
	"syscall"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/job"
	"runlock/guard/lock"
	"runlock/guard/system"
)

const (
	// sweepInterval is how often runlock looks whether the rest of a job is gone.
	sweepInterval = 10 * time.Millisecond
	// slowSweepInterval replaces it while the rest is not expected to go soon.
	slowSweepInterval = time.Second
	// unkillableAfter is how long a process may outlast KILL before the user hears of it.
	unkillableAfter = 5 * time.Second
)

// A Lock is what a supervisor needs of the job's locks. [lock.Group] describes the methods.
type Lock interface {
	Losses() <-chan lock.Loss
	Missing() bool
	Changes() <-chan struct{}
}

// Options say what a supervisor listens to, and how it treats the job.
type Options struct {
	Signals <-chan os.Signal
	Stops   <-chan backends.StopReason
	Lock    Lock
	// Overlaps has a value if another run has had the lock for a while, although it may be back.
	Overlaps <-chan lock.Loss
	Observe  event.Observer
	Limits
}

// Limits say when and how a job is stopped. A zero duration turns its feature off.
type Limits struct {
	MaxTime time.Duration
	Grace   time.Duration
	// GraceAfterSignal has KILL follow a forwarded signal too.
	GraceAfterSignal bool
	// ContinueOnLoss lets a job whose lock is lost finish.
	ContinueOnLoss bool
	// HoldForChildren has the job last until its last descendant is gone.
	HoldForChildren bool
}

// An End tells how a job ended.
type End struct {
	job.Exit
	Stopped backends.StopReason // why runlock stopped it, if it did
	Elapsed time.Duration
	// Hurry is true if someone is waiting for runlock to leave, or it has no lock to stay for.
	Hurry bool
}

// A Supervisor watches one job.
type Supervisor struct {
	Options
	m       system.Machine
	job     system.Job
	started time.Time

	end          End
	exited       bool // the first process is gone
	signalled    bool // the job got a TERM, INT or QUIT that was meant for runlock
	lost         bool
	suspended    bool
	onlyChildren bool // the first process has exited by itself, and nothing is stopping the rest

	killAt time.Time // zero while no KILL is due
	kill   <-chan struct{}
	killed time.Time // when the first KILL went out
	warned bool      // the user has been told that KILL does not work
	sweep  <-chan struct{}
}

// Start starts the job. The caller must call Wait at once.
func Start(m system.Machine, spec job.Spec, options Options) (*Supervisor, error) {
	started := m.Now()
	j, err := m.Start(spec)
	if err != nil {
		return nil, err
	}
	options.Observe(event.Event{Step: event.Started, PID: j.PID()})
	return &Supervisor{Options: options, m: m, job: j, started: started}, nil
}

// Wait returns when the job is gone, so that the lock may be released.
func (s *Supervisor) Wait() {
	var overtime <-chan struct{}
	if s.MaxTime > 0 {
		overtime = s.m.After(s.MaxTime)
	}
	for over := false; !over; {
		select {
		case exit := <-s.job.Exited():
			over = s.firstExited(exit)
		case sig := <-s.Signals:
			s.forward(sig)
		case loss := <-s.Lock.Losses():
			s.lockLost(loss)
		case loss := <-s.Overlaps:
			s.lockLost(loss)
		case <-s.Lock.Changes():
		case reason := <-s.Stops:
			s.end.Hurry = true
			s.stop(event.Event{Step: event.Stopping, Reason: reason})
		case <-overtime:
			overtime = nil
			s.stop(event.Event{Step: event.Stopping, Reason: backends.ByMaxTime})
		case <-s.kill:
			s.kill, s.killed = nil, s.m.Now()
			over = s.goneOrPursue()
			s.Observe(event.Event{Step: event.Killing})
		case <-s.sweep:
			over = s.goneOrPursue()
		case <-s.job.Changed():
			over = s.gone()
		}
		if !over {
			s.followLock()
		}
	}
	s.resume() // a daemon outlives the job
	s.job.Disown()
	s.end.Elapsed = s.m.Since(s.started)
	s.end.Hurry = s.end.Hurry || s.signalled
}

// End tells how the job ended. The caller checks the lock a last time between Wait and End.
func (s *Supervisor) End() End {
	select {
	case loss := <-s.Lock.Losses():
		s.lostLate(loss)
	case loss := <-s.Overlaps:
		s.lostLate(loss)
	default:
	}
	return s.end
}

// Stay returns when the given time has passed since the job's start, or there is a reason to go.
func (s *Supervisor) Stay(minHold time.Duration) {
	left := minHold - s.m.Since(s.started)
	if left <= 0 || s.end.Hurry {
		return
	}
	s.Observe(event.Event{Step: event.Holding})
	over := s.m.After(left)
	for {
		select {
		case sig := <-s.Signals:
			if !job.Fatal(sig) {
				continue
			}
		case <-over:
		case <-s.Stops:
		case loss := <-s.Lock.Losses():
			s.Observe(event.Event{Step: event.Lost, Name: loss.Name, Err: loss.Cause})
		case loss := <-s.Overlaps:
			s.Observe(event.Event{Step: event.Lost, Name: loss.Name, Err: loss.Cause})
		}
		return
	}
}

// firstExited reports whether the job is over now that its first process is.
func (s *Supervisor) firstExited(exit job.Exit) bool {
	s.exited = true
	s.job.Reaped()
	s.job.AwaitKeyboard()
	for len(s.Signals) > 0 {
		s.forward(<-s.Signals)
	}
	s.end.Exit = exit
	switch {
	case s.end.Stopped != "": // all of the job has had its TERM
	case s.signalled || exit.Signal != 0:
		s.job.TerminateRest()
		// After a signal its sender decides how long clean-up may take.
		if !s.signalled || s.GraceAfterSignal {
			s.killBy(s.m.Now().Add(s.Grace))
		}
	case s.HoldForChildren:
		s.onlyChildren = true
	default:
		return true // whatever it left behind is a daemon
	}
	return s.goneOrPursue()
}

func (s *Supervisor) forward(sig os.Signal) {
	number := sig.(syscall.Signal)
	delivery := s.job.Forward(number)
	s.signalled = s.signalled || delivery != job.Informed
	if delivery != job.Informed && s.onlyChildren {
		s.onlyChildren = false
		s.job.TerminateRest() // a daemon has left the group that the signal went to
	}
	if delivery == job.AskedToEnd && s.GraceAfterSignal {
		s.killBy(s.m.Now().Add(s.Grace))
	}
	if delivery != job.Typed {
		s.Observe(event.Event{Step: event.Forwarded, Signal: number})
	}
}

// followLock keeps the job from working in the moment that it takes to get a missing lock back.
func (s *Supervisor) followLock() {
	if s.lost || s.ContinueOnLoss || !s.Lock.Missing() {
		s.resume()
		return
	}
	s.job.Suspend() // even if it was suspended before, since each TERM comes with a CONT
	s.suspended = true
}

func (s *Supervisor) resume() {
	if s.suspended {
		s.job.Resume()
		s.suspended = false
	}
}

func (s *Supervisor) lockLost(l lock.Loss) {
	if s.ContinueOnLoss {
		s.Observe(event.Event{Step: event.Lost, Name: l.Name, Err: l.Cause})
		return
	}
	s.end.Hurry = true
	if now := s.m.Now(); l.KillBy.Before(now) {
		l.KillBy = now
		s.job.Kill() // before anything wakes it
	}
	s.killBy(l.KillBy)
	if !s.lost {
		s.lost = true
		s.stop(event.Event{Step: event.Lost, Name: l.Name, Reason: backends.ByLoss, Err: l.Cause})
	}
}

// lostLate deals with a loss that shows only when the job is over. The job may have
// overlapped another all the same, so the run ends as any other that lost its lock.
func (s *Supervisor) lostLate(loss lock.Loss) {
	if s.lost {
		return
	}
	s.end.Hurry = true
	if s.end.Stopped == "" && !s.ContinueOnLoss {
		s.end.Stopped = backends.ByLoss
	}
	s.Observe(event.Event{Step: event.Lost, Name: loss.Name, Err: loss.Cause, JobOver: true})
}

// stop begins to stop the job, unless that is under way. The event goes out last, since the
// job's end must not wait for anyone's stderr.
func (s *Supervisor) stop(e event.Event) {
	first := s.end.Stopped == ""
	if first {
		s.end.Stopped, s.onlyChildren = e.Reason, false
		s.job.Terminate()
		s.killBy(s.m.Now().Add(s.Grace))
	}
	if first || e.Step == event.Lost {
		s.Observe(e)
	}
}

// killBy has KILL sent at the given time at the latest.
func (s *Supervisor) killBy(t time.Time) {
	if s.killed.IsZero() && (s.killAt.IsZero() || t.Before(s.killAt)) {
		s.killAt, s.kill = t, s.m.After(s.m.Until(t))
	}
}

// goneOrPursue reports whether all of the job is gone. If not, it kills the rest if that is due,
// and arranges to look again.
func (s *Supervisor) goneOrPursue() bool {
	if s.gone() {
		return true
	}
	pause := sweepInterval
	switch {
	case s.onlyChildren:
		pause = slowSweepInterval
	case !s.killed.IsZero():
		if likelyToWork := s.killRest(); !likelyToWork {
			pause = slowSweepInterval
		}
	}
	s.sweep = s.m.After(pause)
	return false
}

func (s *Supervisor) gone() bool { return s.exited && s.job.Gone() }

// killRest sends KILL, and reports whether that is still likely to work.
func (s *Supervisor) killRest() bool {
	s.job.Kill()
	if s.m.Since(s.killed) <= unkillableAfter {
		return true
	}
	if !s.warned {
		s.warned = true
		s.Observe(event.Event{Step: event.Unkillable})
	}
	return false
}
