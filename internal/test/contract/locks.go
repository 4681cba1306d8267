package contract

import (
	"context"
	"errors"
	"time"

	"runlock/backends"
)

func exclusion(t trial) {
	lock, release := t.take(t.a)
	_, err := t.b.tryLock(t.Context(), t.b.claim)
	t.expect("taking a held lock", err, backends.ErrBusy)
	t.expect("renewing", lock.Renew(t.Context()), nil)
	second := t.b
	second.claim.Slot = 2
	_, releaseSecond := t.take(second)
	releaseSecond()
	release()
	t.take(t.b)
}

func waiting(t trial) {
	queue := t.b.Backend.(backends.Locker)
	_, release := t.take(t.a)
	_, err := queue.Lock(t.Context(), t.b.claim, 10*time.Millisecond)
	t.expect("a wait that runs out", err, backends.ErrBusy)
	time.AfterFunc(10*time.Millisecond, release)
	lock, err := queue.Lock(t.Context(), t.b.claim, time.Minute)
	t.expect("waiting for a release", err, nil)
	t.expect("releasing", lock.Release(t.Context()), nil)
}

func expiry(t trial) {
	begun := time.Now()
	silent, _ := t.take(t.a)
	for deadline := begun.Add(timeout); ; time.Sleep(50 * time.Millisecond) {
		lock, err := t.b.tryLock(t.Context(), t.b.claim)
		if err == nil {
			t.Cleanup(func() { _ = lock.Release(context.Background()) })
			break
		}
		if !errors.Is(err, backends.ErrBusy) || time.Now().After(deadline) {
			t.Fatalf("taking over: %v", err)
		}
	}
	// File times come from a clock that is a few milliseconds coarse.
	if held := time.Since(begun); held < shortLease-50*time.Millisecond || silent.Renew(t.Context()) == nil {
		t.Errorf("the silent holder kept the lock for %v, or can renew it still", held)
	}
}

func watching(t trial) {
	lock, _ := t.take(t.a)
	watch := func(ctx context.Context) (returned func() bool) {
		running, done := context.WithCancel(context.Background())
		go func() {
			defer done()
			lock.Watch(ctx)
		}()
		return func() bool { return running.Err() != nil }
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	returned := watch(ctx)
	t.record(t.a) // a run saves its record while its lock is watched
	t.status(t.b)
	if returned() {
		t.Fatal("Watch has returned though the lock is sound")
	}
	cancel()
	t.await("Watch to return after its context has ended", returned)
	t.expect("renewing after a watch", lock.Renew(t.Context()), nil)

	returned = watch(t.Context())
	t.store.Drop(t.key)
	t.await("Watch to return after the lock was dropped", returned)
	if lock.Renew(t.Context()) == nil {
		t.Error("a dropped lock can be renewed")
	}
}

func recognizing(t trial) {
	heldBy := func(what string, claim backends.Claim, want bool) {
		t.Helper()
		got, err := t.b.Backend.(backends.Sessions).HeldBy(t.Context(), claim)
		if got != want || err != nil {
			t.Errorf("HeldBy gives %v, %v for %s", got, err, what)
		}
	}
	heldBy("a lock that was never taken", t.a.claim, false)
	_, release := t.take(t.a)
	heldBy("a holder without a record", t.a.claim, true)
	heldBy("another run", t.b.claim, false)
	heldBy("a slot that the holder does not have", t.a.forKey(t.secondSlot()).claim, false)
	t.record(t.a)
	release()
	heldBy("a run that has left", t.a.claim, false)
	t.take(t.b)
	heldBy("the run of the last record", t.a.claim, false)
	heldBy("the next holder", t.b.claim, true)
}
