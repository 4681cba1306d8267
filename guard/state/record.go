package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	"runlock/backends"
	"runlock/guard/lock"
	"runlock/guard/system"
)

var errNotHolder = errors.New("the lock is lost, so the record is another run's")

// inTurn makes one call on the record, within the time that ctx has left. No call starts beside one that
// hangs. A call may be left behind, so it must not use the owner's fields.
func inTurn[T any](ctx context.Context, o *Owner, call func(context.Context) (T, error)) (T, error) {
	return system.Bounded(ctx, o.m, system.AnswerTime, func(ctx context.Context) (none T, _ error) {
		select {
		case o.turn <- struct{}{}:
			defer func() { <-o.turn }()
			return call(ctx)
		case <-ctx.Done():
			return none, errors.New("an earlier call is still unanswered")
		}
	})
}

// save never writes without the stored window, or a plain run would make a --once-per job run twice.
func (o *Owner) save(ctx context.Context, limit time.Duration) error {
	ctx, cancel := o.m.WithTimeout(ctx, limit)
	defer cancel()
	if err := o.refresh(ctx); err != nil {
		return err
	}
	if !o.lock.Holds() { // the record may be that of a live holder, which must not be listed as crashed
		return errNotHolder
	}
	if o.phase < startNoted || o.mustNoteAgain {
		// The record of a guest that the history does not know would count as a run of this lock.
		if err := o.noteStart(ctx, system.StoreTime/2); err != nil && o.store.For != "" {
			o.mustNoteAgain = true
			return err
		}
	}
	return o.write(ctx)
}

// refresh loads the record, unless no other run can have written it since it was last loaded.
func (o *Owner) refresh(ctx context.Context) error {
	gaps := o.lock.Gaps() // before the call, so that a gap during it is not forgotten
	if gaps == o.loadedGaps {
		return nil
	}
	stored, err := o.load(ctx)
	return o.adopt(stored, err, gaps)
}

func (o *Owner) load(ctx context.Context) (backends.Record, error) {
	key := o.record.Key
	return inTurn(ctx, o, func(ctx context.Context) (backends.Record, error) {
		return backends.ReadRecord(ctx, o.store.backend, key)
	})
}

// adopt takes over the window of a loaded record, and notices if another run has had the lock since
// this one wrote its own.
func (o *Owner) adopt(stored backends.Record, loadErr error, gaps int) error {
	if loadErr != nil && !errors.Is(loadErr, backends.ErrNoRecord) {
		o.loadedGaps = notLoaded
		return loadErr
	}
	o.loadedGaps = gaps
	if loadErr == nil {
		return o.compare(stored)
	}
	return nil
}

func (o *Owner) compare(stored backends.Record) error {
	before := o.last
	o.last = stored
	if stored.Run == o.record.Run {
		return nil
	}
	if stored.Window.After(o.record.Window) {
		o.record.Window = stored.Window
	}
	// A run whose write has failed can meet an intruder too, if its lock was gone.
	begun := o.phase == recordSaved || (o.phase == recordSent && o.lock.Gaps() > 0)
	if begun { // the history must have that run before its record is overwritten, even if a failover has set both back
		o.mustNoteAgain = true
	}
	intruded := begun && (o.startedLater(stored) || endedSince(before, stored))
	// Until this run has noticed a gap, it only believes that it holds the lock. The intruder may be the live holder.
	if mayStillHold := intruded && stored.Ended.IsZero() && o.lock.Gaps() == 0; !mayStillHold {
		o.previous = stored.Run
	}
	if intruded {
		cause := fmt.Errorf("another run (pid %d on %s) had it for a while", stored.PID, stored.Host)
		system.Offer(o.store.Inbox.Overlaps, lock.Loss{Name: o.store.Name, Cause: cause, KillBy: o.lock.KillBy()})
		return errNotHolder
	}
	return nil
}

// startedLater tells a run that came after this one from an older one, whose record a failover or a
// restored backup has brought back. Another host's clock may be behind.
// That is allowed for only if the lock was gone, so that a run could get in.
func (o *Owner) startedLater(other backends.Record) bool {
	since := o.record.Started
	if o.lock.Gaps() > 0 && other.Host != o.record.Host {
		since = since.Add(-ClockSkew)
	}
	return other.Run != o.previous && other.Started.After(since)
}

// endedSince reports whether the run before this one has recorded its end between two readings.
// If so, it has had the lock again.
func endedSince(before, now backends.Record) bool {
	return now.Run == before.Run && before.Ended.IsZero() && !now.Ended.IsZero()
}

func (o *Owner) write(ctx context.Context) error {
	record := o.record
	o.phase = max(o.phase, recordSent)
	// A power cut in the middle of any write could take the window with it.
	durable := o.store.OncePer.Applies() || !record.Window.IsZero()
	_, err := inTurn(ctx, o, func(ctx context.Context) (none struct{}, _ error) {
		if !o.lock.Holds() {
			return none, errNotHolder
		}
		return none, o.store.backend.Save(ctx, record, durable)
	})
	if err != nil {
		o.loadedGaps = notLoaded
		return err
	}
	o.phase = recordSaved
	return nil
}
