package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/system"
)

// This file has all rules of --once-per. The record says which window was used last. The history lists that
// window's attempts. From those a run learns whether it may try again, when the window ends in the time zone
// of the run that used it, and in which directory that run was started.

// An AlreadyRan means that a run's window has had its run.
type AlreadyRan struct {
	By *notes.PastRun // nil if that is not known
}

func (*AlreadyRan) Error() string { return "this window has had its run" }

// A UsedInOtherDir means that the window was used by the same command line in another directory of this host.
type UsedInOtherDir struct{ Dir string }

func (e *UsedInOtherDir) Error() string {
	return fmt.Sprintf("the same command line has used this window of --once-per in %q, and so has the same lock; "+
		"give each job a name with -n", e.Dir)
}

// A OncePer is the window that a run belongs to: the one in which it was invoked. Going by the start
// of its job, a run that waited past midnight would use up the next day's window.
type OncePer struct {
	length   time.Duration
	invoked  time.Time
	attempts int
}

// NewOncePer takes a length of zero for a run without the flag.
func NewOncePer(length time.Duration, attempts int, now time.Time) OncePer {
	invoked := now.Truncate(time.Microsecond) // as every store keeps it
	return OncePer{length: length, invoked: invoked, attempts: attempts}
}

// Applies reports whether the run has the flag.
func (w OncePer) Applies() bool { return w.length > 0 }

func (w OncePer) contains(t time.Time) bool { return SameWindow(w.length, t, w.invoked) }

// usedBy reports whether the window of a record has had a start that this run would repeat, by this
// run's time zone.
func (w OncePer) usedBy(last backends.Record, now time.Time) bool {
	return WindowUsed(w.length, last.Window, w.invoked, now)
}

// isBeforeEndOf reports whether this run was invoked before the window of an attempt had ended in that
// attempt's own time zone.
func (w OncePer) isBeforeEndOf(e notes.Entry) bool {
	return e.Period == w.length && !w.invoked.Before(e.Window) && w.invoked.Before(e.WindowEnd)
}

// shares reports whether an attempt is of this run's window, in the time zone of either.
func (w OncePer) shares(e notes.Entry) bool { return w.contains(e.Window) || w.isBeforeEndOf(e) }

// allowsRetry goes only by attempts that have noted themselves. Of any other start it is not known that it failed.
func (w OncePer) allowsRetry(last backends.Record, attempts []notes.Entry) bool {
	attempts = slices.DeleteFunc(slices.Clone(attempts), func(e notes.Entry) bool { return !w.shares(e) })
	if len(attempts) >= w.attempts || slices.ContainsFunc(attempts, notes.Entry.Succeeded) {
		return false
	}
	return slices.ContainsFunc(attempts, func(e notes.Entry) bool { return e.Window.Equal(last.Window) })
}

func errAttemptsNeedHistory(cause error) error {
	return fmt.Errorf("--attempts needs the lock's history: %w", cause)
}

// checkWindow returns [AlreadyRan] if the lock's last record leaves nothing for this run to do. It takes that
// record's run to be over, unless that is the given holder: an attempt that is under way has not failed.
func (s *Store) checkWindow(ctx context.Context, last backends.Record, holder backends.RunID) error {
	w := s.OncePer
	if !w.Applies() || last.Window.IsZero() {
		return nil
	}
	usedHere := w.usedBy(last, s.m.Wall())
	if usedHere && w.attempts <= 1 && !s.NameHolders && !s.Dir.Known() {
		return &AlreadyRan{}
	}
	history, err := decodeHistory(s.readSummary(ctx))
	switch {
	case err != nil && usedHere && w.attempts > 1:
		return errAttemptsNeedHistory(err)
	case isStoreError(err) && !usedHere:
		return err
	}
	history.AddMissing(last)
	latest, isListed := attemptOf(last, history.Attempts)
	if !usedHere && !w.isBeforeEndOf(latest) {
		return nil
	}
	if latest.Host == s.m.Self().Host && latest.Dir.Differs(s.Dir) {
		return &UsedInOtherDir{latest.Dir.Path}
	}
	underWay := slices.ContainsFunc(history.Attempts, func(e notes.Entry) bool { return e.Run == holder })
	if !underWay && w.allowsRetry(last, history.Attempts) {
		return nil
	}
	if !isListed {
		return &AlreadyRan{}
	}
	by := latest.PastRun(s.Name)
	by.Running = by.Run == holder
	return &AlreadyRan{By: &by}
}

// attemptOf returns the attempt that has set a record's window.
func attemptOf(record backends.Record, attempts []notes.Entry) (_ notes.Entry, found bool) {
	for _, attempt := range slices.Backward(attempts) {
		if attempt.Window.Equal(record.Window) {
			return attempt, true
		}
	}
	return notes.Entry{}, false
}

// CheckBeforeLock returns [AlreadyRan] if a preview shows the window used, and no holder that matters. That spares
// a skip the taking of the lock. The [Owner] looks again, once the lock is this run's.
func (s *Store) CheckBeforeLock(ctx context.Context, seen *backends.State) error {
	if !s.OncePer.Applies() || seen == nil || seen.RecordErr != nil {
		return nil
	}
	leased := slices.ContainsFunc(seen.Leases, func(l backends.Lease) bool { return l.Slot == 1 && l.Run != "" })
	// A holder may have only a session. Its record then shows it, unless it is an application.
	if leased || seen.Record.Ended.IsZero() || s.Expected.AlertAfter.Value > 0 {
		return nil
	}
	if used, ok := errors.AsType[*AlreadyRan](s.checkWindow(ctx, seen.Record, "")); ok {
		return used
	}
	return nil
}

// CheckSeenWindow returns [AlreadyRan] if what was seen of slot 1 shows the window used. To stop a holder
// then would leave the window with no finished run.
func (s *Store) CheckSeenWindow(ctx context.Context, first backends.LockStatus) error {
	if first.Record == nil {
		return nil
	}
	return s.checkWindow(ctx, *first.Record, first.Holder())
}

// A windowClaim is the write of a record that uses up the window.
type windowClaim struct {
	// inFlight is true if it got no answer, and so may land at any time.
	inFlight bool
	// before is the stored window that it replaces, to put back if the job never starts.
	before time.Time
}

// claimWindow records the start of a run with --once-per, if its window is free. It may be repeated after an error.
//
// A write that is cut short may land all the same, and would then use up the window with no job. So it gets
// more time than other record I/O, and the end of interrupt only keeps it from being sent.
func (o *Owner) claimWindow(interrupt context.Context) error {
	ctx, cancel := o.m.WithTimeout(context.WithoutCancel(interrupt), system.AnswerTime)
	defer cancel()
	w := o.store.OncePer
	if err := o.refresh(ctx); err != nil {
		return err
	}
	landed := o.phase >= recordSent && o.last.Window.Equal(w.invoked)
	if !landed {
		if err := o.store.checkWindow(ctx, o.last, ""); err != nil {
			return err
		}
		if !o.lock.Holds() { // as in save
			return errNotHolder
		}
		if err := o.noteStart(ctx, system.AnswerTime/2); err != nil && w.attempts > 1 {
			return errAttemptsNeedHistory(err)
		}
		o.claim.before = o.last.Window
	}
	if err := errors.Join(ctx.Err(), interrupt.Err()); err != nil {
		return err
	}
	o.record.Window = w.invoked
	err := o.write(ctx)
	if err != nil && (ctx.Err() != nil || errors.Is(err, backends.ErrNoAnswer)) {
		o.claim.inFlight = true
	}
	return err
}

// giveBackWindow undoes the claim, and reports whether the window is unused for certain.
func (o *Owner) giveBackWindow() bool {
	ctx, cancel := o.m.WithTimeout(context.Background(), system.AnswerTime)
	defer cancel()
	o.record.Window = o.claim.before
	undo := func() error { return o.undoClaim(ctx) }
	err := system.Retry(ctx, o.m, undo, o.whileHeld(func(error) time.Duration { return system.NoLimit }))
	// If the lock was gone for a while, another run may have read the claim, and carry it over.
	return err == nil && !o.claim.inFlight && o.lock.LastCheck()
}

// undoClaim goes by what is stored, since any write can fail and land all the same.
func (o *Owner) undoClaim(ctx context.Context) error {
	stored, err := o.load(ctx)
	switch {
	case errors.Is(err, backends.ErrNoRecord):
		return nil
	case err != nil:
		return err
	case !stored.Window.Equal(o.store.OncePer.invoked):
		return nil
	case stored.Run != o.record.Run:
		return errNotHolder
	}
	return o.write(ctx)
}
