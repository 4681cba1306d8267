package contract

import (
	"errors"
	"time"

	"runlock/backends"
)

func storedLease(t trial) {
	a, b := t.a.Backend.(backends.Leaser), t.b.Backend.(backends.Leaser)
	stored := func() backends.Lease {
		t.Helper()
		leases, err := backends.ReadLeases(t.Context(), t.b, t.key.Name)
		if err != nil || len(leases) != 1 {
			t.Fatalf("Leases gives %+v, %v", leases, err)
		}
		return leases[0]
	}
	first := backends.Lease{Claim: t.a.claim, ProcessID: "a", Fence: 1 << 50, Term: time.Hour}
	second := backends.Lease{Claim: t.b.claim, Fence: first.Fence + 1, Term: time.Hour}
	t.expect("taking", a.PutLease(t.Context(), first, backends.Lease{}), nil)
	t.expect("taking a lease that was not seen", b.PutLease(t.Context(), second, backends.Lease{}), backends.ErrBusy)
	seen := stored()
	if seen.Claim != first.Claim || seen.ProcessID != "a" || seen.Fence != first.Fence || seen.Term != time.Hour || seen.Left < time.Minute || seen.Left > time.Hour {
		t.Errorf("the lease is seen as %+v", seen)
	}
	t.expect("renewing", a.PutLease(t.Context(), first, first), nil)
	t.expect("taking a lease that was renewed since", b.PutLease(t.Context(), second, seen), backends.ErrBusy)
	t.expect("taking over", b.PutLease(t.Context(), second, stored()), nil)
	t.expect("renewing a lost lease", a.PutLease(t.Context(), first, first), backends.ErrBusy)
	t.expect("ending a lost lease", a.EndLease(t.Context(), t.a.claim), nil)
	if seen = stored(); seen.Run != t.b.claim.Run {
		t.Errorf("an earlier holder has changed the lease to %+v", seen)
	}
	t.expect("ending", b.EndLease(t.Context(), t.b.claim), nil)
	t.expect("a renewal that lands late", b.PutLease(t.Context(), second, second), backends.ErrBusy)
	if seen = stored(); seen.Run != "" || seen.Fence != second.Fence {
		t.Errorf("an ended lease is seen as %+v", seen)
	}
}

// keepingWithoutLease has a run lose its lock and ask for it again, while a newcomer is in the way.
func keepingWithoutLease(t trial) {
	lost, _ := t.take(t.a)
	t.store.Drop(t.key)
	t.await("the holder to notice the loss", func() bool { return lost.Renew(t.Context()) != nil })
	t.await("the lock to be free", func() bool {
		seen, err := t.b.Inspect(t.Context(), t.key.Name)
		return err == nil && (len(seen) == 0 || !seen[0].Held)
	})
	newcomer, _ := t.take(t.b)
	_, err := t.a.tryLock(t.Context(), t.a.claim)
	t.expect("retaking from a run that will look at the lease", err, backends.ErrPassing)

	t.expect("keeping without a lease", t.b.Backend.(backends.Sessions).KeepWithoutLease(t.Context(), newcomer), nil)
	_, err = t.a.tryLock(t.Context(), t.a.claim)
	t.expect("retaking from a run without a lease", err, backends.ErrBusy)
	if errors.Is(err, backends.ErrPassing) {
		t.Error("a run without a lease is still expected to let go")
	}
	t.expect("renewing without a lease", newcomer.Renew(t.Context()), nil)
}
