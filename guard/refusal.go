package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"runlock/backends"
	"runlock/guard/acquire"
	"runlock/guard/inspect"
	"runlock/guard/job"
	"runlock/guard/lock"
	"runlock/guard/queue"
	"runlock/guard/state"
	"runlock/guard/supervise"
)

// notStarted gives the outcome of a run whose job did not start because of err. It undoes what it can of the
// run, and notes in the outcome what it cannot.
func (r *run) notStarted(ctx context.Context, err error) Outcome {
	outcome := r.refusal(ctx, err)
	if err := r.checkStdout(ctx, outcome); err != nil {
		outcome = failure(err)
	}
	if interrupted, ok := errors.AsType[*supervise.Interrupted](r.stopWatching()); ok {
		outcome = Outcome{Result: Interrupted, Signal: interrupted.Signal}
	}
	r.passOnWarnings(false)
	if r.own.owner == nil {
		outcome.Blocker = r.list.Blocker().Name
	}
	outcome.RequestStands = r.own.acquirer.RequestStands() && outcome.Result != Overtaken
	if r.own.owner != nil {
		exit := r.ExitStatus(outcome)
		forEach(r.guests, func(l *neededLock) { l.owner.Abort(exit) })
		windowUnused := r.own.owner.Abort(exit)
		outcome.WindowInDoubt = !windowUnused
	}
	if outcome.Result == CannotRun || outcome.Result == NotFound {
		outcome.Slot = r.own.grant.Claim.Slot
	}
	return outcome
}

// refusal tells a skip from a failure, and counts it.
func (r *run) refusal(ctx context.Context, err error) (outcome Outcome) {
	paused, isPaused := errors.AsType[*acquire.Paused](err)
	used, alreadyRan := errors.AsType[*state.AlreadyRan](err)
	switch {
	case isPaused && r.Wait > 0:
		outcome = Outcome{Result: WaitedOut, Pause: paused.Pause}
	case isPaused:
		outcome = Outcome{Result: Paused, Pause: paused.Pause}
	case alreadyRan:
		outcome = Outcome{Result: AlreadyRan, UsedBy: used.By}
	case errors.Is(err, queue.ErrEnoughWaiting):
		outcome = Outcome{Result: Queued}
	case queue.IsRefusal(err):
		outcome = failure(err)
	case errors.Is(err, acquire.ErrOvertaken):
		outcome = Outcome{Result: Overtaken}
	case errors.Is(err, acquire.ErrAbandoned):
		return Outcome{Result: Abandoned}
	case errors.Is(err, backends.ErrBusy):
		return r.busyOutcome(ctx, err)
	default:
		return failure(err)
	}
	r.own.store.CountSkip(ctx, nil)
	return outcome
}

func (r *run) busyOutcome(ctx context.Context, busy error) Outcome {
	store, blocker := r.own.store, r.blocker()
	outcome := Outcome{Result: Busy, Ahead: blocker.acquirer.YieldedTo()}
	if r.Wait > 0 {
		outcome.Result = WaitedOut
	}
	if leased, ok := errors.AsType[*lock.Leased](busy); ok && leased.Stale {
		outcome.LeaseEnds = leased.Ends
	}
	holdersMatter := r.Wait > 0 || r.NameHolders || store.NeedsRecord() || inspect.InJob(r.m)
	if !holdersMatter { // a plain skip is common, and looking the holder up would double its time
		store.CountSkip(ctx, nil)
		return outcome
	}
	holders, err := r.lookUpHolders(ctx, blocker)
	if err := blocker.acquirer.CheckNotNested(ctx, holders); err != nil {
		return failure(err)
	}
	if r.NameHolders || r.Wait > 0 || r.alertAfter() > 0 {
		blocker.store.ShowLabels(ctx, holders)
	}
	if blocker == r.own {
		store.CountSkip(ctx, holders)
	} else {
		store.CountSkip(ctx, nil)
	}
	outcome.Holders = blocker.acquirer.InTheWay(holders) // the skips may tell their ages better

	limit := r.alertAfter()
	switch {
	case limit > 0 && len(outcome.Holders) > 0 && outcome.Holders[0].AgeAt(r.m.Wall()) > limit:
		outcome.Result = Overdue
	case blocker != r.own: // the run does not depend on that lock's record
	case limit > 0 && err != nil:
		return failure(store.ErrNeedsRecord(err)) // a record that cannot be read could hide an overdue holder
	case store.NeedsRecord() && errors.Is(err, backends.ErrNoStore):
		return failure(store.ErrNeedsRecord(err))
	}
	return outcome
}

// blocker returns the lock that is in the run's way.
func (r *run) blocker() *neededLock {
	return r.locks[slices.IndexFunc(r.locks, func(l *neededLock) bool { return l.acquirer == r.list.Blocker() })]
}

// lookUpHolders also returns an error if it finds the holders, but cannot read the record of one.
func (r *run) lookUpHolders(ctx context.Context, l *neededLock) ([]backends.LockStatus, error) {
	seen, err := inspect.Look(ctx, r.m, r.backend, l.store.Name)
	holders := l.acquirer.InTheWay(seen)
	unseen := len(holders) == 0 && len(seen) > 0 && l.acquirer.YieldedTo() == 0
	if unseen && r.alertAfter() > 0 { // it has just left, or cannot be seen from here
		holders = []backends.LockStatus{{Key: seen[0].Key, Held: true, Record: seen[0].Record}}
	}
	for _, holder := range holders {
		if !errors.Is(holder.RecordErr, backends.ErrNoRecord) {
			err = cmp.Or(err, holder.RecordErr)
		}
	}
	return holders, err
}

// checkStdout fails a skip whose redirection has emptied the file that a holder is writing.
func (r *run) checkStdout(ctx context.Context, outcome Outcome) error {
	if !r.OverwritesStdout || !slices.Contains([]Result{Busy, AlreadyRan, WaitedOut, Overdue, Paused, Queued}, outcome.Result) {
		return nil
	}
	holders, _ := r.lookUpHolders(ctx, r.own)
	for _, holder := range holders {
		if slices.ContainsFunc(inspect.ProcessesOf(r.m, holder), r.m.OpenedSameStdout) {
			return fmt.Errorf("lock %q is busy, and this line's redirection has emptied the file that its holder is writing, "+
				"so that output is damaged; put the redirection inside -c 'SHELL LINE'", r.Name)
		}
	}
	return nil
}

// failure gives the outcome of an error that keeps the job from starting.
func failure(err error) Outcome {
	cause, ofCommand := errors.AsType[*job.StartError](err)
	switch {
	case !ofCommand:
		return Outcome{Result: Failed, Err: err}
	case cause.Missing:
		return Outcome{Result: NotFound, Err: err}
	}
	return Outcome{Result: CannotRun, Err: err}
}
