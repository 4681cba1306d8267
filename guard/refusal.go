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
	outcome.RequestStands = r.acquirer.RequestStands() && outcome.Result != Overtaken
	if r.owner != nil {
		windowUnused := r.owner.Abort(r.ExitStatus(outcome))
		outcome.WindowInDoubt = !windowUnused
	}
	if outcome.Result == CannotRun || outcome.Result == NotFound {
		outcome.Slot = r.slot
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
	r.store.CountSkip(ctx, nil)
	return outcome
}

func (r *run) busyOutcome(ctx context.Context, busy error) Outcome {
	outcome := Outcome{Result: Busy}
	if r.Wait > 0 {
		outcome.Result, outcome.Ahead = WaitedOut, r.acquirer.YieldedTo()
	}
	if leased, ok := errors.AsType[*lock.Leased](busy); ok && leased.Stale {
		outcome.LeaseEnds = leased.Ends
	}
	holdersMatter := r.Wait > 0 || r.NameHolders || r.store.NeedsRecord() || inspect.InJob(r.m)
	if !holdersMatter { // a plain skip is common, and looking the holder up would double its time
		r.store.CountSkip(ctx, nil)
		return outcome
	}
	holders, err := r.lookUpHolders(ctx)
	if err := inspect.CheckNested(ctx, r.m, r.backend, holders, r.Slots); err != nil {
		return failure(err)
	}
	if r.NameHolders || r.Wait > 0 || r.alertAfter() > 0 {
		r.store.ShowLabels(ctx, holders)
	}
	r.store.CountSkip(ctx, holders)
	outcome.Holders = inspect.Holders(holders, r.Slots, r.m.Wall()) // the skips may tell their ages better

	limit := r.alertAfter()
	switch {
	case limit > 0 && len(outcome.Holders) > 0 && outcome.Holders[0].AgeAt(r.m.Wall()) > limit:
		outcome.Result = Overdue
	case limit > 0 && err != nil:
		return failure(r.store.ErrNeedsRecord(err)) // a record that cannot be read could hide an overdue holder
	case r.store.NeedsRecord() && errors.Is(err, backends.ErrNoStore):
		return failure(r.store.ErrNeedsRecord(err))
	}
	return outcome
}

// lookUpHolders also returns an error if it finds the holders, but cannot read the record of one.
func (r *run) lookUpHolders(ctx context.Context) ([]backends.LockStatus, error) {
	seen, err := inspect.Look(ctx, r.m, r.backend, r.Name)
	holders := inspect.Holders(seen, r.Slots, r.m.Wall())
	if len(holders) == 0 && len(seen) > 0 && r.alertAfter() > 0 { // it has just left, or cannot be seen from here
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
	holders, _ := r.lookUpHolders(ctx)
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
