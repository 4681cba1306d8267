package inspect_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/inspect"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

func look(t *testing.T, backend backends.Backend) ([]backends.LockStatus, error) {
	return inspect.Confirmed(t.Context(), system.On(nil), backend, guardtest.Name)
}

func TestInspecting(t *testing.T) {
	guardtest.Run(t, "shows a run that has only a lease, until that lapses", func(t *testing.T) {
		b := guardtest.New()
		b.SetLease(backends.Lease{Claim: guardtest.Claim("a"), Expires: time.Now().Add(time.Minute)})
		if seen, err := look(t, b.AsCluster()); len(seen) != 1 || !seen[0].Held || seen[0].Holder() != "a" {
			t.Errorf("got %+v, %v", seen, err)
		}
		time.Sleep(time.Minute)
		if seen, err := look(t, b.AsCluster()); err != nil || len(seen) != 0 {
			t.Errorf("after the lease: %+v, %v", seen, err)
		}
	})
	guardtest.Run(t, "calls no lock free whose lease cannot be read", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.Leases, guardtest.Fail(backends.ErrNoAnswer))
		if seen, err := look(t, b.AsSingleServer()); !errors.Is(err, backends.ErrNoAnswer) {
			t.Errorf("got %+v, %v", seen, err)
		}
	})
	guardtest.Run(t, "does not take a run that ends meanwhile for crashed", func(t *testing.T) {
		b := guardtest.New()
		b.SetRecord(backends.Record{Claim: guardtest.Claim("a")})
		b.Before(guardtest.Leases, func(context.Context) error {
			b.SetRecord(backends.Record{Claim: guardtest.Claim("a"), Ended: time.Now()})
			return nil
		})
		if seen, err := look(t, b.AsSingleServer()); len(seen) != 1 || seen[0].Crashed() {
			t.Errorf("got %+v, %v", seen, err)
		}
	})
	guardtest.Run(t, "sees the end of such a run also if the next has the lock already", func(t *testing.T) {
		b := guardtest.New()
		b.SetRecord(backends.Record{Claim: guardtest.Claim("a")})
		b.SetLease(backends.Lease{Claim: guardtest.Claim("b"), Expires: time.Now().Add(time.Minute)})
		b.Before(guardtest.Leases, func(context.Context) error {
			b.SetRecord(backends.Record{Claim: guardtest.Claim("a"), Ended: time.Now()})
			return nil
		})
		if seen, err := look(t, b.AsSingleServer()); len(seen) != 1 || !seen[0].Held || seen[0].Record.Ended.IsZero() {
			t.Errorf("got %+v, %v", seen, err)
		}
	})
}
