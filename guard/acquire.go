package guard

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

// The pause between attempts where a wait has to poll. It grows from the first to the second.
const (
	firstPoll = 10 * time.Millisecond
	lastPoll  = 250 * time.Millisecond
)

var errAlreadyRan = errors.New("this window has had its run")

// A grant is a lock just taken, with the time from which its lease counts.
type grant struct {
	lock  Lock
	claim Claim
	since time.Time
}

// acquire takes a free slot, waiting or replacing if asked to.
func (r *run) acquire(ctx context.Context) (grant, error) {
	deadline := time.Now().Add(r.Wait)
	taken, err := r.trySlots(ctx)
	switch {
	case !errors.Is(err, ErrBusy):
		return taken, err
	case r.Replace:
		return r.replace(ctx)
	case r.Wait == 0:
		return taken, err
	}
	if r.NameHolders {
		holders, _ := r.holders(ctx) // only for the message
		r.emit(Event{Step: Waiting, Holders: holders})
	}
	for pause := firstPoll; ; pause = min(2*pause, lastPoll) {
		taken, err = r.waitOnce(ctx, max(0, time.Until(deadline)))
		left := time.Until(deadline)
		if !errors.Is(err, ErrBusy) || left <= 0 {
			return taken, err
		}
		// Jitter keeps waiters that started together from asking together.
		if err := sleep(ctx, min(left, pause/2+rand.N(pause/2))); err != nil {
			return taken, err
		}
	}
}

func (r *run) trySlots(ctx context.Context) (taken grant, err error) {
	for slot := 1; slot <= r.Slots; slot++ {
		claim := Claim{Key{r.Name, slot}, r.id}
		taken, err = r.take(ctx, claim, 0, func(ctx context.Context) (Lock, error) {
			return r.backend.TryLock(ctx, claim)
		})
		if !errors.Is(err, ErrBusy) {
			break
		}
	}
	return taken, err
}

// waitOnce queues for the lock where that is possible, and else just tries again.
func (r *run) waitOnce(ctx context.Context, patience time.Duration) (grant, error) {
	queue, ok := r.backend.(Queue)
	if !ok || r.Slots > 1 || patience == 0 {
		return r.trySlots(ctx)
	}
	claim := Claim{Key{r.Name, 1}, r.id}
	return r.take(ctx, claim, patience, func(ctx context.Context) (Lock, error) {
		return queue.WaitLock(ctx, claim, patience)
	})
}

// take makes one attempt. After a wait or a slow answer nobody knows when the lease began, and a
// suspended waiter may have won the lock and lost it again, so then it renews first.
func (r *run) take(ctx context.Context, claim Claim, patience time.Duration, attempt func(context.Context) (Lock, error)) (grant, error) {
	since := time.Now()
	lock, err := bounded(ctx, patience+answerTime, attempt)
	if err != nil || (patience == 0 && time.Since(since) < r.backend.Terms().interval()) {
		return grant{lock, claim, since}, err
	}
	since = time.Now()
	gone, err := bounded(ctx, answerTime, func(ctx context.Context) (bool, error) {
		if lock.Renew(ctx) == nil {
			return false, nil
		}
		_ = lock.Release(ctx)
		return true, nil
	})
	switch {
	case gone && patience > 0:
		err = ErrBusy // back into the queue, where a real fault will show
	case gone:
		err = errors.New("the lock was gone as soon as it was taken; check the server or the mount, or raise --lease")
	}
	return grant{lock, claim, since}, err
}

// replace stops holders until the lock is its own. A wait, if there is one, limits how long that takes.
func (r *run) replace(ctx context.Context) (grant, error) {
	limited, cancel := context.WithTimeout(ctx, cmp.Or(r.Wait, Forever))
	defer cancel()
	for {
		err := r.stopHolder(limited)
		if limited.Err() != nil {
			return grant{}, ErrBusy
		}
		if err != nil {
			return grant{}, err
		}
		if taken, err := r.trySlots(ctx); !errors.Is(err, ErrBusy) {
			return taken, err
		}
	}
}

func (r *run) stopHolder(ctx context.Context) error {
	holders, err := r.holders(ctx)
	if err != nil {
		return err
	}
	if len(holders) == 0 {
		// The holder has just left, or cannot be seen from here. The latter must not spin for ever.
		if r.unseen++; r.unseen > int(settleTime/lastPoll) {
			return &StrangerError{Sighting{Key: Key{r.Name, 1}, Held: true}}
		}
		return sleep(ctx, lastPoll)
	}
	r.unseen = 0
	// Stopping a job only to skip afterwards would leave this window with no finished run.
	if last := holders[0].Record; last != nil && r.windowUsed(last.Window, wallClock()) {
		return errAlreadyRan
	}
	r.emit(Event{Step: Replacing, Holders: holders})
	return evict(ctx, r.backend, holders, ByReplace)
}

// holders returns who holds the slots that this run could use, oldest first.
func (r *run) holders(ctx context.Context) ([]Sighting, error) {
	seen, err := inspect(ctx, r.backend, r.Name)
	seen = slices.DeleteFunc(seen, func(s Sighting) bool { return !s.Held || s.Slot > r.Slots })
	slices.SortStableFunc(seen, func(a, b Sighting) int { return cmp.Compare(b.Age(), a.Age()) })
	return seen, err
}

// turnedAway gives the outcome of a run that err keeps from starting.
func (r *run) turnedAway(ctx context.Context, err error) Outcome {
	if errors.Is(err, errAlreadyRan) {
		return Outcome{Result: AlreadyRan}
	}
	if !errors.Is(err, ErrBusy) {
		return failure(err)
	}
	outcome := Outcome{Result: Busy}
	if r.Wait > 0 {
		outcome.Result = WaitedOut
	}
	if !r.NameHolders && !r.needsRecord() {
		return outcome
	}
	outcome.Holders, err = r.holders(ctx)
	for _, holder := range outcome.Holders {
		if r.AlertAfter > 0 && holder.Age() > r.AlertAfter {
			outcome.Result = Overdue
			return outcome
		}
		if !errors.Is(holder.RecordErr, ErrNoRecord) {
			err = cmp.Or(err, holder.RecordErr)
		}
	}
	// A passing fault hides an overdue holder, but changes nothing for a window: busy is busy.
	if err != nil && (r.AlertAfter > 0 || (r.needsRecord() && errors.Is(err, ErrNoStore))) {
		return failure(r.recordless(err))
	}
	return outcome
}
