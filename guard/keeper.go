package guard

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// watchInterval is how often a lock without a lease is checked. A deleted lock file must be
	// retaken within a second, and these wake-ups are all that an idle holder costs.
	watchInterval = 700 * time.Millisecond
	// retakeTime bounds the one quick attempt to take a lock again.
	retakeTime = time.Second
	// releaseTime bounds letting go. A lock that cannot be released frees itself.
	releaseTime = 2 * time.Second
)

// A lease is spent like this, counted from when the last answered renewal was sent:
//
//	1/6   the next renewal goes out
//	2/3   with no answer yet, the lock counts as lost; a stall of a third has ended by 1/2
//	9/10  the job is killed
//	1     another run may start
func (t Terms) interval() time.Duration {
	if t.Lease == 0 {
		return watchInterval
	}
	return t.Lease / 6
}

func (t Terms) silentAfter() time.Duration { return t.lease() / 3 * 2 }
func (t Terms) killAfter() time.Duration   { return t.lease() / 10 * 9 }

func (t Terms) lease() time.Duration {
	if t.Lease == 0 {
		return Forever
	}
	return t.Lease
}

var errSuspended = errors.New("its lease ran out while runlock was suspended")

// A loss tells why a lock is gone, and by when the job must be.
type loss struct {
	cause  error
	killBy time.Time
}

// A keeper renews a lock in the background until it is released or lost.
type keeper struct {
	locker  Locker
	terms   Terms
	claim   Claim
	persist bool // keep trying to retake a lost lock
	observe func(Event)
	lock    Lock // only the keeper's goroutine uses it

	losses   chan loss
	beats    chan struct{} // a tick after each renewal
	finish   context.CancelFunc
	released chan error

	mu      sync.Mutex
	renewed time.Time // when the last answered renewal was sent
	lost    bool
}

func keep(locker Locker, taken grant, persist bool, observe func(Event)) *keeper {
	wanted, finish := context.WithCancel(context.Background())
	k := &keeper{
		locker: locker, terms: locker.Terms(), claim: taken.claim, persist: persist, observe: observe,
		lock: taken.lock, renewed: taken.since, finish: finish,
		losses: make(chan loss, 1), beats: make(chan struct{}, 1), released: make(chan error, 1),
	}
	go func() {
		k.tend(wanted)
		k.released <- k.letGo()
	}()
	return k
}

// holds reports whether the lock is this run's, as far as can be known without asking.
func (k *keeper) holds() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return !k.lost && time.Since(k.renewed) < k.terms.killAfter()
}

// release lets go of the lock. A renewal under way may finish first: cutting it short would
// drop a connection that can be closed cleanly.
func (k *keeper) release() error {
	k.finish()
	select {
	case err := <-k.released:
		return err
	case <-time.After(releaseTime):
		return fmt.Errorf("no answer within %v", releaseTime)
	}
}

func (k *keeper) letGo() error {
	if k.lock == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	lock := k.lock
	k.lock = nil
	return lock.Release(ctx)
}

// tend renews the lock for as long as it is wanted.
func (k *keeper) tend(wanted context.Context) {
	for k.rest(wanted) {
		err := k.renew()
		if err == nil {
			continue
		}
		k.lose(err)
		if !k.persist {
			// What is left of the lock may still keep others out while the job is being stopped.
			<-wanted.Done()
			return
		}
		_ = k.letGo()
		for k.retake(wanted, answerTime, err) != nil {
			if sleep(wanted, min(k.terms.interval(), time.Second)) != nil {
				return
			}
		}
	}
}

// rest waits until the lock needs attention, and reports whether it is still wanted.
func (k *keeper) rest(wanted context.Context) bool {
	ctx, cancel := context.WithDeadline(wanted, k.renewed.Add(k.terms.interval()))
	defer cancel()
	if watcher, ok := k.lock.(Watcher); ok {
		watcher.Watch(ctx)
	} else {
		<-ctx.Done()
	}
	return wanted.Err() == nil
}

// renew renews the lock or, if it has gone, makes one quick attempt to take it again.
func (k *keeper) renew() error {
	sent := time.Now()
	spent := sent.Sub(k.renewed)
	if spent >= k.terms.killAfter() {
		// No retake: another run may have come and gone meanwhile.
		return errSuspended
	}
	// After a shorter suspension the renewal still gets a moment to be answered.
	patience := min(max(k.terms.silentAfter()-spent, k.terms.lease()/10), k.terms.killAfter()-spent)
	silence := time.AfterFunc(patience, func() {
		k.lose(fmt.Errorf("its heartbeat got no answer for %v", patience.Round(100*time.Millisecond)))
	})
	defer silence.Stop()

	// A silent renewal is not cancelled before the lease ends. That would close the connection,
	// and a link that came back would then free the lock while the job is still being stopped.
	ctx, cancel := context.WithDeadline(context.Background(), k.renewed.Add(k.terms.lease()))
	defer cancel()
	cause := k.lock.Renew(ctx)
	if cause == nil {
		k.confirm(sent)
		return nil
	}
	if !k.holds() {
		return cause
	}
	if err := k.retake(ctx, retakeTime, cause); err != nil {
		return fmt.Errorf("%w, and taking it again failed: %w", cause, err)
	}
	return nil
}

func (k *keeper) retake(ctx context.Context, limit time.Duration, cause error) error {
	sent := time.Now()
	lock, err := bounded(ctx, limit, func(ctx context.Context) (Lock, error) { return k.locker.TryLock(ctx, k.claim) })
	if err != nil {
		return err
	}
	_ = k.letGo()
	k.lock = lock
	k.confirm(sent)
	k.observe(Event{Step: Retaken, Slot: k.claim.Slot, Err: cause})
	return nil
}

func (k *keeper) confirm(sent time.Time) {
	k.mu.Lock()
	k.renewed, k.lost = sent, false
	k.mu.Unlock()
	offer(k.beats, struct{}{})
}

// lose reports a loss, once until the lock is held again.
func (k *keeper) lose(cause error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.lost {
		k.lost = true
		offer(k.losses, loss{cause, k.renewed.Add(k.terms.killAfter())})
	}
}

// offer sends unless an earlier value is still waiting.
func offer[T any](ch chan<- T, value T) {
	select {
	case ch <- value:
	default:
	}
}
