package acquire

import (
	"errors"
	"sync/atomic"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/lock"
	"runlock/guard/system"
)

const (
	// longestStay bounds how long a run that was not asked to wait watches the lease of a holder that may be dead.
	// With a long lease, the runs that cron starts meanwhile would pile up.
	longestStay = 5 * time.Minute
	// pausePoll is how often a waiting run looks whether its pause was ended early.
	pausePoll = 500 * time.Millisecond
)

var errFailover = errors.New("the server has failed over, and grants no new locks for one lease")

// An obstacle is a kind of error that a run may wait out.
type obstacle int

const (
	failure obstacle = iota
	holder
	staleLease
	pause
	serverAway
	otherDir
	holderStarting
	collision
)

func obstacleOf(err error) obstacle {
	_, paused := errors.AsType[*Paused](err)
	_, inOtherDir := errors.AsType[*otherDirError](err)
	switch {
	case paused:
		return pause
	case inOtherDir:
		return otherDir
	case errors.Is(err, errCollided):
		return collision
	case errors.Is(err, errHolderStarting):
		return holderStarting
	case lock.IsStale(err):
		return staleLease
	case errors.Is(err, backends.ErrBusy):
		return holder
	case errors.Is(err, backends.ErrUnavailable):
		return serverAway
	}
	return failure
}

// An attemptLog is what a run remembers of its attempts, to decide how long to go on.
type attemptLog struct {
	begun, begunByWall time.Time
	hasWaited          atomic.Bool
	reached            bool // the backend has answered, so it is not a mistyped address

	obstacle    obstacle  // of the last attempt
	first, last time.Time // when that was met first and last, without a break
	toldAgain   bool      // the user has been told that the outage is a long one
	toldAhead   int       // how many were ahead when the user was last told of the pause

	blocked bool // the last attempt has waited inside the backend, so the next needs no pause

	// credit is the time spent on the leases of runs that may be dead. It does not count against the wait.
	credit time.Duration
}

// retryPolicyFor is the whole policy of waiting: how long each error of an attempt is worth another.
func (a *Acquirer) retryPolicyFor(err error) system.RetryPolicy {
	met := obstacleOf(err)
	if met == staleLease && a.RequestStands() {
		met = holder // it was alive when this run asked it to stop
	}
	isNew := a.attempts.meet(met, a.m.Now())
	var p system.RetryPolicy
	switch met {
	case holder:
		p = a.retryPolicyForHolder()
	case staleLease:
		p.Left = a.stayLeft(err)
	case pause:
		p = a.retryPolicyForPause()
	case serverAway:
		p.Left = a.outageLeft()
		if a.isFarBack() { // their logins would slow the server's start
			p.Poll = a.backend.Terms().Lease / 10
		}
	case otherDir:
		p.Left = otherDirTime - a.m.Since(a.attempts.begun)
	case holderStarting:
		p.Left = startTime - a.m.Since(a.attempts.first)
	case collision:
		p = system.RetryPolicy{Left: system.NoLimit, Poll: collisionPoll}
	case failure:
	}
	a.attempts.blocked = false
	if p.Left > 0 {
		a.attempts.hasWaited.Store(true)
		a.tell(err, isNew)
	}
	if p.Left > 0 && a.isFarBack() { // or a pile of waiters would use up the server's connections
		_ = a.backend.Close()
	}
	return p
}

// meet notes the obstacle of an attempt, and reports whether it is a new one.
func (p *attemptLog) meet(met obstacle, now time.Time) (isNew bool) {
	if p.obstacle == staleLease {
		p.credit += now.Sub(p.last)
	}
	// An attempt that outlasted AnswerTime has waited in the server's queue, so the server was there
	// and this outage is a new one. That happens behind a proxy that hangs up now and then.
	wasQueued := met == serverAway && p.reached && now.Sub(p.last) > system.AnswerTime+time.Second
	isNew = met != p.obstacle || wasQueued
	if isNew {
		p.obstacle, p.first, p.toldAgain = met, now, false
	}
	p.last = now
	return isNew
}

// waitLeft is how much longer the run may wait for a holder.
func (a *Acquirer) waitLeft() time.Duration {
	switch {
	case a.Wait > 0:
		return a.Wait + a.attempts.credit - a.m.Since(a.attempts.begun)
	case a.Replace:
		return system.NoLimit
	}
	return 0
}

// mustRun reports whether the run is one that a later firing will not make up for.
func (a *Acquirer) mustRun() bool { return a.Wait > 0 || a.Replace || a.OncePer }

// stayLeft is how much longer the run may watch the lease of a holder that may be dead. Even with
// no limit that ends within one term, since the lease is then either renewed or over.
func (a *Acquirer) stayLeft(err error) time.Duration {
	if a.mustRun() || isAfterFailover(err) {
		return system.NoLimit
	}
	return longestStay - a.m.Since(a.attempts.first)
}

func (a *Acquirer) retryPolicyForHolder() system.RetryPolicy {
	p := system.RetryPolicy{Left: a.waitLeft()}
	switch {
	case a.Replace:
		p.Poll = evictPoll
	case a.attempts.blocked:
		p.Poll = time.Millisecond
	default:
		p = a.pauseInTurn(p)
	}
	return p
}

func (a *Acquirer) retryPolicyForPause() system.RetryPolicy {
	if a.Wait == 0 {
		return system.RetryPolicy{}
	}
	p := a.pauseInTurn(system.RetryPolicy{Left: a.waitLeft(), Poll: pausePoll})
	if !a.isFarBack() { // those would all log in at once
		p.Poll = min(p.Poll, a.pauseLeft())
	}
	return p
}

// outageLeft is how much longer the run may try a server that is away. One that has answered before is likely
// to come back. One that never has may be a mistyped address, which must stay loud.
func (a *Acquirer) outageLeft() time.Duration {
	if a.attempts.reached && (a.Wait > 0 || a.Replace) {
		return a.waitLeft()
	}
	since := a.attempts.begun
	if a.attempts.reached {
		since = a.attempts.first
	}
	left := a.OutageTimeout() - a.m.Since(since)
	if a.Wait > 0 {
		return min(left, a.waitLeft())
	}
	return left
}

// OutageTimeout is how long the run tries a server that is away when it starts: one lease or a
// shorter wait, or not at all.
func (a *Acquirer) OutageTimeout() time.Duration {
	if !a.mustRun() {
		return 0
	}
	if a.Wait > 0 {
		return min(a.Wait, a.backend.Terms().Lease)
	}
	return a.backend.Terms().Lease
}

// tell reports an obstacle that the run is going to wait out. A holder has been announced by the attempt.
func (a *Acquirer) tell(err error, isNew bool) {
	p := a.attempts
	switch {
	case isNew && isAfterFailover(err):
		a.Observe(event.Event{Step: event.WaitingForExpiry, Err: errFailover})
	case isNew && p.obstacle == staleLease:
		a.Observe(event.Event{Step: event.WaitingForExpiry})
	case p.obstacle == pause && (isNew || a.ahead() != p.toldAhead):
		p.toldAhead = a.ahead()
		a.Observe(event.Event{Step: event.AwaitingResume, Pause: a.pause, Ahead: p.toldAhead})
	case isNew && p.obstacle == serverAway:
		a.Observe(event.Event{Step: event.Outage, Err: err})
	case p.obstacle == serverAway && !p.toldAgain && p.last.Sub(p.first) > event.LongOutageTime:
		p.toldAgain = true
		a.Observe(event.Event{Step: event.LongOutage, Err: err})
	}
}
