package lock_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/lock"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

const term = guardtest.Term

var errTableLocked = errors.New("the table is locked")

type kind func(*guardtest.Backend) backends.Backend

var (
	noSessions   kind = (*guardtest.Backend).WithoutSessions
	singleServer kind = (*guardtest.Backend).AsSingleServer
	cluster      kind = (*guardtest.Backend).AsCluster
)

// A run takes the lock from a source of its own, as a process does.
type run struct {
	id     backends.RunID
	source lock.Source
	events guardtest.Events
}

func newRun(backend backends.Backend, id backends.RunID) *run {
	r := &run{id: id}
	r.source = lock.SourceFor(system.On(nil), backend, r.events.Observe)
	return r
}

func (r *run) try(t *testing.T) (lock.Lock, error) {
	return r.source.Take(t.Context(), lock.Attempt{Claim: guardtest.Claim(r.id)})
}

func (r *run) take(t *testing.T) lock.Lock {
	t.Helper()
	held, err := r.try(t)
	if err != nil {
		t.Fatalf("run %s did not get the lock: %v", r.id, err)
	}
	return held
}

func (r *run) wantLeased(t *testing.T) lock.Leased {
	t.Helper()
	_, err := r.try(t)
	leased, ok := errors.AsType[*lock.Leased](err)
	if !ok || !errors.Is(err, backends.ErrBusy) {
		t.Fatalf("run %s got %v, want a lease in the way", r.id, err)
	}
	return *leased
}

// heartbeat renews a lock after its interval, and gives that as long as a holder does.
func heartbeat(t *testing.T, held lock.Lock) (gap bool, err error) {
	traits := held.Traits()
	time.Sleep(traits.Interval)
	ctx, cancel := context.WithTimeout(t.Context(), traits.SilentAfter()-traits.Interval)
	defer cancel()
	return held.Renew(ctx)
}

func keepFor(t *testing.T, held lock.Lock, d time.Duration) {
	t.Helper()
	for begun := time.Now(); time.Since(begun) < d; {
		if _, err := heartbeat(t, held); err != nil {
			t.Fatalf("lost the lock after %v: %v", time.Since(begun), err)
		}
	}
}

// onEachKind tests a promise that holds with a session and without.
func onEachKind(t *testing.T, test func(*testing.T, *guardtest.Backend, backends.Backend)) {
	kinds := map[string]kind{"no session": noSessions, "single server": singleServer, "cluster": cluster}
	for name, as := range kinds {
		guardtest.Run(t, name, func(t *testing.T) {
			b := guardtest.New()
			test(t, b, as(b))
		})
	}
}

func TestNewcomerIsKeptOutUntilTheLeaseLapses(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *guardtest.Backend, backend backends.Backend) {
		old := newRun(backend, "a").take(t)
		b.Drop()
		newcomer := newRun(backend, "b")
		time.Sleep(term - time.Millisecond)
		if leased := newcomer.wantLeased(t); !leased.Stale || time.Until(leased.Ends) != time.Millisecond {
			t.Errorf("got %+v, want a stale lease with 1ms left", leased)
		}
		if b.Holder() != "" {
			t.Error("the newcomer kept the session")
		}
		time.Sleep(time.Millisecond)
		newcomer.take(t)

		if _, err := heartbeat(t, old); err == nil {
			t.Error("the old holder renewed a lease that is another run's")
		}
		_ = old.Release(t.Context())
		if got := b.Lease().Run; got != "b" {
			t.Errorf("the lease is of %q", got)
		}
	})
}

func TestRenewedLeaseKeepsOthersOutAndShowsALiveHolder(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *guardtest.Backend, backend backends.Backend) {
		held, newcomer := newRun(backend, "a").take(t), newRun(backend, "b")
		b.Drop()
		newcomer.wantLeased(t)
		keepFor(t, held, 3*term)
		b.Drop()
		if newcomer.wantLeased(t).Stale {
			t.Error("a lease that was seen to be renewed is stale")
		}
	})
}

func TestLeaseThatNobodyRenewsIsOverWhateverTheServersClockSays(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *guardtest.Backend, backend backends.Backend) {
		b.SetLease(backends.Lease{
			Claim: guardtest.Claim("a"), Fence: 1, Term: term, Expires: time.Now().Add(time.Hour),
		})
		newcomer := newRun(backend, "b")
		newcomer.wantLeased(t)
		time.Sleep(term - time.Millisecond)
		newcomer.wantLeased(t)
		time.Sleep(time.Millisecond)
		newcomer.take(t)
	})
}

func TestOnlyOneOfTwoNewcomersGetsTheLease(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *guardtest.Backend, backend backends.Backend) {
		b.Before(guardtest.PutLease, func(context.Context) error {
			b.SetLease(backends.Lease{
				Claim: guardtest.Claim("quicker"), Fence: 1, Term: term, Expires: time.Now().Add(term),
			})
			return nil
		})
		newRun(backend, "a").wantLeased(t)
	})
}

func TestFenceGrowsWithEachRunAndStaysWithinOne(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *guardtest.Backend, backend backends.Backend) {
		var last uint64
		next := func(id backends.RunID) lock.Lock {
			held := newRun(backend, id).take(t)
			fence := held.Traits().Fence
			if fence <= last {
				t.Errorf("run %s has the fence %d after %d", id, fence, last)
			}
			last = fence
			return held
		}
		lock.LetGo(system.On(nil), next("a"))
		held := next("in the same millisecond")
		keepFor(t, held, term)
		if got := b.Lease().Fence; got != last {
			t.Errorf("renewals changed the fence from %d to %d", last, got)
		}
		lock.LetGo(system.On(nil), held)
		b.SetLease(backends.Lease{})
		next("after the lease was deleted")
	})
}

func TestHolderRidesOutARestartOfHalfATerm(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *guardtest.Backend, backend backends.Backend) {
		r := newRun(backend, "a")
		held := r.take(t)
		b.Drop()
		b.Before(guardtest.Any, guardtest.FailFor(term/2, backends.ErrUnavailable))
		gap, err := heartbeat(t, held)
		_, hadSession := backend.(backends.Sessions)
		if err != nil || gap != hadSession || (b.Holder() == "a") != hadSession {
			t.Errorf("got %v, gap %v, and the session is of %q", err, gap, b.Holder())
		}
		if r.events.Count(event.Outage) != 1 || r.events.Count(event.Recovered) != 1 {
			t.Error("want one report of the outage and one of its end")
		}
	})
}

func TestHolderPutsBackALeaseThatAFailoverLost(t *testing.T) {
	onEachKind(t, func(t *testing.T, b *guardtest.Backend, backend backends.Backend) {
		held := newRun(backend, "a").take(t)
		fence := held.Traits().Fence
		b.SetLease(backends.Lease{
			Claim: guardtest.Claim("earlier"), Fence: fence - 1, Term: term, Expires: time.Now().Add(term),
		})
		_, err := heartbeat(t, held)
		if got := b.Lease(); err != nil || got.Run != "a" || got.Fence != fence {
			t.Errorf("got %v and the lease %+v", err, got)
		}
	})
}

func TestSessionIsProofOnlyOnASingleServer(t *testing.T) {
	t.Run("for a holder", func(t *testing.T) {
		onEachKind(t, func(t *testing.T, b *guardtest.Backend, backend backends.Backend) {
			held := newRun(backend, "a").take(t)
			b.Before(guardtest.PutLease, guardtest.Fail(errTableLocked))
			_, err := heartbeat(t, held)
			if (err == nil) != (backend == singleServer(b)) {
				t.Errorf("a renewal without the lease got %v", err)
			}
		})
	})
	t.Run("for a newcomer", func(t *testing.T) {
		onEachKind(t, func(t *testing.T, b *guardtest.Backend, backend backends.Backend) {
			b.Before(guardtest.PutLease, guardtest.Fail(errTableLocked))
			_, err := newRun(backend, "a").try(t)
			want := backend == singleServer(b)
			if (err == nil) != want || (b.Holder() == "a") != want {
				t.Errorf("got %v, and the session is of %q", err, b.Holder())
			}
		})
	})
}

func TestOnASingleServer(t *testing.T) {
	guardtest.Run(t, "a run without a lease says so, and takes one when it can", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.PutLease, guardtest.FailFor(time.Second, errTableLocked))
		r := newRun(singleServer(b), "a")
		held := r.take(t)
		if held.Traits().Fence != 0 || r.events.Count(event.LeaseFailed) != 1 {
			t.Error("want no fence, and one report")
		}
		keepFor(t, held, term)
		if got := b.Lease().Run; got != "a" {
			t.Errorf("the lease is of %q", got)
		}
	})
	guardtest.Run(t, "no run starts if an outage hides the lease", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.Leases, guardtest.Fail(backends.ErrUnavailable))
		if _, err := newRun(singleServer(b), "a").try(t); !errors.Is(err, backends.ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	})
	for name, trouble := range map[string]func(*testing.T, *guardtest.Backend, lock.Lock){
		"with a session that was the only proof": func(t *testing.T, b *guardtest.Backend, held lock.Lock) {
			b.Before(guardtest.PutLease, guardtest.Fail(errTableLocked))
			keepFor(t, held, term)
			b.Drop()
		},
		"to a client without leases": func(_ *testing.T, b *guardtest.Backend, _ lock.Lock) {
			b.Give(guardtest.Claim("application"))
		},
	} {
		guardtest.Run(t, "the lock is lost at once "+name, func(t *testing.T) {
			b := guardtest.New()
			held := newRun(singleServer(b), "a").take(t)
			trouble(t, b, held)
			begun := time.Now()
			_, err := heartbeat(t, held)
			if took := time.Since(begun); err == nil || took != held.Traits().Interval {
				t.Errorf("got %v after %v", err, took)
			}
		})
	}
}
