package acquire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/system"
)

// ErrOvertaken ends a run with --replace that is no longer the latest.
var ErrOvertaken = errors.New("a later run has asked to replace")

// A replacer is the state of a run with --replace.
//
// Of several, the latest must win, or CI would deploy a stale commit. Hosts' clocks cannot say which that is,
// so each stores its ID as the latest replacer before it asks for the lock, and gives way as soon as it
// reads another there. Runs with --once-per are ordered by their windows instead.
type replacer struct {
	joined  bool // it has asked for its place in the order
	ordered bool // and got one
	// cannotRun is set if the job's program cannot be started. Such a run must neither stop nor overtake anyone.
	cannotRun error
	// eviction is that of the holder in the way, until it is seen to have left.
	eviction *eviction
	// alsoAsked has the readers that were asked along with that holder.
	alsoAsked []backends.RunID
}

// RequestStands reports whether a holder may have been asked to stop, and has not been seen to leave.
func (a *Acquirer) RequestStands() bool {
	return a.replacer.eviction != nil && a.replacer.eviction.Stands()
}

// joinReplaceOrder may fail as the record may: that stops only a run that depends on the record.
func (a *Acquirer) joinReplaceOrder(ctx context.Context) error {
	r := &a.replacer
	if !a.Replace || r.joined {
		return nil
	}
	r.cannotRun = a.m.Find(a.Program)
	if a.store.OncePer.Applies() || r.cannotRun != nil {
		r.joined = true
		return nil
	}
	err := system.BoundedDo(ctx, a.m, system.AnswerTime, func(ctx context.Context) error {
		return a.backend.SetReplacer(ctx, a.claim(1))
	})
	switch {
	case err == nil:
		r.ordered = true
	case a.store.NeedsRecord():
		return a.store.ErrNeedsRecord(err)
	case errors.Is(err, backends.ErrUnavailable):
		return err // the run waits for the server, and joins then
	default:
		a.Observe(event.Event{Step: event.ReplaceOrderFailed, Err: err})
	}
	r.joined = true
	return nil
}

func (a *Acquirer) checkLatest(ctx context.Context) error {
	if !a.replacer.ordered {
		return nil
	}
	latest, err := system.Bounded(ctx, a.m, system.AnswerTime, func(ctx context.Context) (backends.RunID, error) {
		return a.backend.LatestReplacer(ctx, a.claim(1).Key)
	})
	switch {
	case err != nil:
		return fmt.Errorf("--replace cannot tell whether a later run has asked for the lock: %w", err)
	case latest != "" && latest != a.Run:
		return ErrOvertaken
	}
	return nil
}

// askHolderToStop returns nil if the holder is worth waiting for.
func (a *Acquirer) askHolderToStop(ctx context.Context) error {
	r := &a.replacer
	if r.cannotRun != nil {
		return r.cannotRun
	}
	holders, err := a.holders(ctx)
	if err != nil {
		return err
	}
	if r.eviction == nil || holderHasChanged(r.eviction, holders) {
		r.eviction = beginEviction(a.m, a.backend, backends.ByReplace, a.mayStop)
	}
	if len(holders) == 0 {
		return r.eviction.Unseen(a.claim(1).Key)
	}
	<-a.SignalsCaught
	askedBefore := r.eviction.Asked()
	if err := r.eviction.Ask(ctx, holders[0]); err != nil {
		return err
	}
	if r.eviction.Asked() && !askedBefore {
		if a.store.NameHolders {
			a.store.ShowLabels(ctx, holders)
		}
		a.Observe(event.Event{Step: event.Replacing, Holders: holders})
	}
	if r.eviction.Asked() {
		if err := a.askOtherReaders(ctx, holders[1:]); err != nil {
			return err
		}
	}
	if r.eviction.TakesLong() {
		a.Observe(event.Event{Step: event.StillWaiting, Holders: holders})
	}
	return nil
}

// askOtherReaders has them all stop side by side. One whose request gets lost is asked again when it is the oldest.
func (a *Acquirer) askOtherReaders(ctx context.Context, readers []backends.LockStatus) error {
	r := &a.replacer
	for _, reader := range readers {
		if !reader.Recorded || slices.Contains(r.alsoAsked, reader.Holder()) {
			continue
		}
		r.alsoAsked = append(r.alsoAsked, reader.Holder())
		if err := beginEviction(a.m, a.backend, backends.ByReplace, a.mayStop).Ask(ctx, reader); err != nil {
			return err
		}
	}
	return nil
}

func holderHasChanged(eviction *eviction, holders []backends.LockStatus) bool {
	if len(holders) == 0 {
		return eviction.Asked()
	}
	return eviction.Over(holders[0])
}

// mayStop is asked after the holder was seen and before it gets a request. A later run that holds the lock
// has joined the order before it was seen, so it is never asked to stop.
func (a *Acquirer) mayStop(ctx context.Context, holder backends.LockStatus) error {
	if err := a.CheckNotNested(ctx, []backends.LockStatus{holder}); err != nil {
		return err
	}
	unreadable := holder.RecordErr != nil && !errors.Is(holder.RecordErr, backends.ErrNoRecord)
	if a.store.NeedsRecord() && unreadable {
		return a.store.ErrNeedsRecord(holder.RecordErr) // the run would stop the holder and then fail
	}
	if err := a.checkPauseAgain(ctx); err != nil {
		return err
	}
	if holder.IsReader() { // its record has no window
		return cmp.Or(a.checkWindow(ctx), a.checkLatest(ctx))
	}
	if err := a.store.CheckSeenWindow(ctx, holder); err != nil {
		return err
	}
	if a.store.OncePer.Applies() && !holder.Recorded {
		// It may be this window's own run, about to write its record.
		if holder.Holder() == "" {
			return backends.ErrCannotStop
		}
		return errNoRecordYet
	}
	return a.checkLatest(ctx)
}
