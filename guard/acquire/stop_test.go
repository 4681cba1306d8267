package acquire_test

import (
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/acquire"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

func stop(t *testing.T, b *guardtest.Backend) (remaining []backends.LockStatus, err error) {
	t.Helper()
	seen, err := b.Inspect(t.Context(), guardtest.Name)
	if err != nil {
		t.Fatal(err)
	}
	return acquire.StopHolders(t.Context(), system.On(nil), b, seen, time.Minute, new(guardtest.Events).Observe)
}

func TestStop(t *testing.T) {
	guardtest.Run(t, "rides out a restart, and spares the next holder", func(t *testing.T) {
		b, begun := guardtest.New(), time.Now()
		b.Start(guardtest.Claim("seen"))
		time.AfterFunc(time.Second, func() {
			b.Before(guardtest.Any, guardtest.FailFor(9*time.Second, backends.ErrUnavailable))
		})
		time.AfterFunc(5*time.Second, func() { b.Start(guardtest.Claim("next")) })
		remaining, err := stop(t, b)
		if took := time.Since(begun); err != nil || len(remaining) != 0 || took < 10*time.Second {
			t.Errorf("got %+v, %v after %v", remaining, err, took)
		}
		if b.AskedToStop("seen") != backends.ByStop || b.AskedToStop("next") != "" {
			t.Errorf("the requests are %q and %q", b.AskedToStop("seen"), b.AskedToStop("next"))
		}
	})
	guardtest.Run(t, "returns a holder that stays", func(t *testing.T) {
		b := guardtest.New()
		b.Start(guardtest.Claim("seen"))
		if remaining, err := stop(t, b); err != nil || len(remaining) != 1 {
			t.Errorf("got %+v, %v", remaining, err)
		}
	})
	guardtest.Run(t, "gives a holder time to write its record, and then refuses", func(t *testing.T) {
		b, begun := guardtest.New(), time.Now()
		b.Give(guardtest.Claim("unrecorded"))
		_, err := stop(t, b)
		if _, ok := errors.AsType[*acquire.CannotStopError](err); !ok || time.Since(begun) < system.StoreTime {
			t.Errorf("got %v after %v", err, time.Since(begun))
		}
	})
}
