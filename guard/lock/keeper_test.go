package lock_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"runlock/backends"
	"runlock/guard/lock"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

const (
	interval = lock.LongestInterval
)

// A keeper is alone in its group.
type keeper struct {
	*lock.Keeper
	*lock.Group
}

// keep takes the lock for the run "a". It fills in what the options lack.
func keep(t *testing.T, b *guardtest.Backend, options lock.KeepOptions) keeper {
	t.Helper()
	m := system.On(nil)
	source := lock.SourceFor(m, b, nil)
	held, err := source.Take(t.Context(), lock.Attempt{Claim: guardtest.Claim("a")})
	if err != nil {
		t.Fatal(err)
	}
	options.Lock, options.Observe = held, new(guardtest.Events).Observe
	if options.Since.IsZero() {
		options.Since = time.Now()
	}
	group := lock.NewGroup(m, 1)
	k := keeper{group.Keep(options), group}
	t.Cleanup(func() {
		_ = k.Release()
		time.Sleep(term) // for a call that hangs
	})
	return k
}

func awaitLoss(t *testing.T, k keeper) (loss lock.Loss) {
	t.Helper()
	select {
	case loss = <-k.Losses():
	case <-time.After(term):
		t.Fatal("no loss was reported within a lease")
	}
	return loss
}

func wantHeld(t *testing.T, b *guardtest.Backend, k keeper, gaps int) {
	t.Helper()
	synctest.Wait()
	if !k.Holds() || b.Holder() != "a" || len(k.Losses()) != 0 || k.Gaps() != gaps {
		t.Errorf("holds %v, holder %q, %d losses, %d gaps", k.Holds(), b.Holder(), len(k.Losses()), k.Gaps())
	}
}

func TestKeeperRenewsUntilItIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := guardtest.New()
		k := keep(t, b, lock.KeepOptions{})
		time.Sleep(100 * interval)
		wantHeld(t, b, k, 0)
		if got := b.Count(guardtest.Renew); got != 100 || len(k.Beats()) != 1 {
			t.Errorf("%d renewals in 100 intervals, and %d beats wait", got, len(k.Beats()))
		}
		if !k.LastCheck() {
			t.Error("the last check doubts the lock")
		}
		time.Sleep(2 * term) // as for --min-hold
		wantHeld(t, b, k, 0)
		if err := k.Release(); err != nil || b.Holder() != "" {
			t.Errorf("got %v, and the lock is of %q", err, b.Holder())
		}
	})
}

func TestLoss(t *testing.T) {
	guardtest.Run(t, "comes in time if a renewal never returns", func(t *testing.T) {
		b, taken := guardtest.New(), time.Now()
		k := keep(t, b, lock.KeepOptions{})
		b.Before(guardtest.Renew, func(context.Context) error {
			<-t.Context().Done()
			return backends.ErrNoAnswer
		})
		loss := awaitLoss(t, k)
		if time.Since(taken) != term*2/3 || loss.KillBy.Sub(taken) != term*9/10 || k.Holds() {
			t.Errorf("reported after %v, with KILL after %v", time.Since(taken), loss.KillBy.Sub(taken))
		}
	})
	guardtest.Run(t, "counts from when a slow renewal was sent", func(t *testing.T) {
		b, sent := guardtest.New(), time.Now().Add(interval)
		b.Before(guardtest.Renew, func(context.Context) error {
			b.Before(guardtest.Renew, guardtest.Hang)
			time.Sleep(term / 4)
			return nil
		})
		loss := awaitLoss(t, keep(t, b, lock.KeepOptions{}))
		if got := loss.KillBy.Sub(sent); got != term*9/10 {
			t.Errorf("KILL is due %v after the last good renewal was sent", got)
		}
	})
	guardtest.Run(t, "comes at the next heartbeat if another run has the lock", func(t *testing.T) {
		b, taken := guardtest.New(), time.Now()
		k := keep(t, b, lock.KeepOptions{})
		b.Give(guardtest.Claim("b"))
		if loss := awaitLoss(t, k); !errors.Is(loss.Cause, backends.ErrBusy) || time.Since(taken) != interval {
			t.Errorf("got %v after %v", loss.Cause, time.Since(taken))
		}
		b.Drop()
		time.Sleep(term)
		if k.Holds() || b.Holder() != "" {
			t.Error("took a lost lock again")
		}
	})
	guardtest.Run(t, "comes at once after a suspension past the lease", func(t *testing.T) {
		b := guardtest.New()
		k := keep(t, b, lock.KeepOptions{Since: time.Now().Add(-term)})
		if loss := awaitLoss(t, k); loss.KillBy.After(time.Now()) || b.Count(guardtest.Renew) != 0 {
			t.Errorf("got %+v and %d renewals", loss, b.Count(guardtest.Renew))
		}
	})
	guardtest.Run(t, "since the last heartbeat shows in the last check", func(t *testing.T) {
		b := guardtest.New()
		k := keep(t, b, lock.KeepOptions{})
		b.Give(guardtest.Claim("b"))
		if k.LastCheck() || len(k.Losses()) != 1 {
			t.Error("it went unnoticed")
		}
	})
	guardtest.Run(t, "is not made of a last check that merely fails", func(t *testing.T) {
		b := guardtest.New()
		k := keep(t, b, lock.KeepOptions{})
		b.Before(guardtest.Any, guardtest.Fail(errors.New("the disk is full")))
		if k.LastCheck() || len(k.Losses()) != 0 {
			t.Error("want doubt, and no loss")
		}
	})
}

func TestRetake(t *testing.T) {
	guardtest.Run(t, "of a lock that is gone but free is a gap, and no loss", func(t *testing.T) {
		b := guardtest.New()
		k := keep(t, b, lock.KeepOptions{})
		b.Drop()
		time.Sleep(interval)
		wantHeld(t, b, k, 1)
		if k.LastCheck() {
			t.Error("the lock is said to be unbroken")
		}
	})
	guardtest.Run(t, "goes on after a loss, if asked", func(t *testing.T) {
		b := guardtest.New()
		k := keep(t, b, lock.KeepOptions{ContinueOnLoss: true})
		b.Give(guardtest.Claim("b"))
		awaitLoss(t, k)
		time.Sleep(term)
		b.Drop()
		time.Sleep(time.Second)
		wantHeld(t, b, k, 1)
	})
}
