package lock_test

import (
	"testing"
	"time"

	"runlock/guard/lock"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

func TestLeaseIsSpentInOrder(t *testing.T) {
	for _, lease := range []time.Duration{0, time.Second, time.Minute, 24 * time.Hour} {
		timing := lock.TimingOf(lease)
		if timing.Interval <= 0 || timing.Interval > lock.LongestInterval {
			t.Errorf("lease %v: renews every %v", lease, timing.Interval)
		}
		if stallOver := timing.Interval + timing.Lease/3; stallOver >= timing.SilentAfter() {
			t.Errorf("lease %v: a stall of a third loses the lock", lease)
		}
		if timing.SilentAfter() >= timing.KillAfter() || timing.KillAfter() >= timing.Lease {
			t.Errorf("lease %v: lost after %v, killed after %v", lease, timing.SilentAfter(), timing.KillAfter())
		}
	}
}

func TestRetakeFreesTheOldHandleOnce(t *testing.T) {
	b := guardtest.New()
	source := lock.SourceFor(system.On(nil), b, nil)
	old, err := source.Take(t.Context(), lock.Attempt{Claim: guardtest.Claim("a")})
	if err != nil {
		t.Fatal(err)
	}
	b.Drop()
	if _, err := old.Retake(t.Context()); err != nil || b.Count(guardtest.Release) != 1 {
		t.Fatalf("got %v and %d releases", err, b.Count(guardtest.Release))
	}
	if err := old.Release(t.Context()); err != nil || b.Count(guardtest.Release) != 1 || b.Holder() != "a" {
		t.Errorf("got %v and %d releases, and the lock is of %q", err, b.Count(guardtest.Release), b.Holder())
	}
}
