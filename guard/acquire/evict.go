package acquire

import (
	"context"
	"errors"
	"fmt"
	"time"

	"runlock/backends"
	"runlock/guard/lock"
	"runlock/guard/system"
)

// This file asks the holder of a lock to stop its job, for runlock stop and for --replace.
// It promises that a request goes only to the holder that was seen, never to a later one.

const (
	// evictPoll is how often to look whether a holder has left.
	evictPoll = system.DefaultPoll / 2
	// settleTime is how long a holder may take to show that it is a runlock: between taking the
	// lock and writing its record, it looks like any other program.
	settleTime = system.StoreTime + 500*time.Millisecond
	// repostInterval is how often a request to stop is repeated.
	repostInterval = 500 * time.Millisecond
	// quietTime is how long an eviction takes before the user is told what it waits for.
	quietTime = 5 * time.Second
)

// errNoRecordYet means that a holder is a runlock, but must show more of itself before it may be asked to stop.
var errNoRecordYet = errors.New("the holder has not written its record yet")

// A CannotStopError reports a holder that cannot be asked to stop.
type CannotStopError struct {
	Holder backends.LockStatus
}

func (e *CannotStopError) Error() string { return "the holder is " + backends.ErrCannotStop.Error() }

// A stopPermit is asked before each request. After [errNoRecordYet], or an early [backends.ErrCannotStop], it is asked again.
type stopPermit func(context.Context, backends.LockStatus) error

// An eviction follows one slot until the run that was asked to stop has left it.
type eviction struct {
	m       system.Machine
	backend backends.Backend
	reason  backends.StopReason
	permit  stopPermit

	asked     *backends.LockStatus // the holder that got the request
	posted    time.Time
	unaskable bool // the holder did not look like a runlock when it was last seen
	stands    bool

	begun    time.Time
	lastLook time.Time
	watched  time.Duration // how long the holder has been seen, without outages and suspensions
	told     bool
}

// beginEviction asks nobody yet.
func beginEviction(m system.Machine, backend backends.Backend, reason backends.StopReason, permit stopPermit) *eviction {
	now := m.Now()
	return &eviction{m: m, backend: backend, reason: reason, permit: permit, begun: now, lastLook: now}
}

// Asked reports whether the holder has got the request for certain.
func (e *eviction) Asked() bool { return e.asked != nil }

// Stands reports whether the holder may have got the request.
func (e *eviction) Stands() bool { return e.stands }

// Over reports whether the slot is free or has a later holder.
func (e *eviction) Over(s backends.LockStatus) bool {
	switch {
	case !s.Held:
		return true
	case e.asked == nil, s.Unrecorded.Survivor:
		return false
	case e.asked.Holder() == "":
		return s.Who().PID != e.asked.Who().PID
	case s.Holder() == "" && s.Record == nil:
		return false // with no record to read, the holder may well be the same
	case s.Holder() == "" && s.Who().PID == e.asked.Who().PID:
		return false // a run that has lost the lock has overwritten its record
	}
	return s.Holder() != e.asked.Holder()
}

// Ask sends or repeats the request. It returns nil if the holder is worth waiting for.
func (e *eviction) Ask(ctx context.Context, holder backends.LockStatus) error {
	settled := e.look()
	err := e.post(ctx, holder)
	e.unaskable = errors.Is(err, backends.ErrCannotStop)
	switch {
	case errors.Is(err, errNoRecordYet):
		return nil
	case !e.unaskable:
		return err
	case settled:
		return cannotAsk(holder)
	}
	return nil
}

// Unseen stands in for Ask if the lock is busy but shows no holder. The holder has then just left,
// or cannot be seen from here.
func (e *eviction) Unseen(key backends.Key) error {
	if e.look() {
		return &CannotStopError{backends.LockStatus{Key: key, Held: true}}
	}
	return nil
}

// look reports whether the holder has had time enough to write its record.
func (e *eviction) look() (settled bool) {
	now := e.m.Now()
	e.watched += min(now.Sub(e.lastLook), settleTime/2)
	e.lastLook = now
	return e.watched >= settleTime
}

// TakesLong reports, only once, that the user should hear what is being waited for.
func (e *eviction) TakesLong() bool {
	// A healthy holder hears of a request at its next heartbeat.
	heartbeat := lock.TimingOf(e.backend.Terms().Lease).Interval
	if e.told || e.unaskable || e.m.Since(e.begun) <= max(quietTime, heartbeat+system.StoreTime) {
		return false
	}
	e.told = true
	return true
}

// post is not cut short by ctx once the request is on its way.
func (e *eviction) post(ctx context.Context, holder backends.LockStatus) error {
	if e.asked != nil && e.m.Since(e.posted) < repostInterval {
		return nil
	}
	if holder.Unrecorded.Survivor {
		return backends.ErrCannotStop
	}
	if err := e.permit(ctx, holder); err != nil {
		return err
	}
	err := system.BoundedDo(context.WithoutCancel(ctx), e.m, system.StoreTime, func(ctx context.Context) error {
		return e.backend.PostStop(ctx, holder, e.reason)
	})
	if err == nil || errors.Is(err, backends.ErrNoAnswer) {
		e.stands = true
	}
	if e.asked == nil {
		if err != nil {
			return err
		}
		e.asked = &holder
	}
	e.posted = e.m.Now()
	return nil
}

// cannotAsk blames the record where that is why the holder is not known.
func cannotAsk(s backends.LockStatus) error {
	missing := errors.Is(s.RecordErr, backends.ErrNoRecord) || errors.Is(s.RecordErr, backends.ErrNoStore)
	if s.RecordErr != nil && !missing {
		return fmt.Errorf("stopping a run needs its record: %w", s.RecordErr)
	}
	return &CannotStopError{s}
}
