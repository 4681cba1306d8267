package acquire_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/acquire"
	"runlock/guard/job"
	"runlock/guard/notes"
	"runlock/guard/state"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

const term = guardtest.Term

var errPassword = errors.New("wrong password")

// flags are what a run was asked to do.
type flags struct {
	wait, oncePer        time.Duration
	slots                int
	replace, ignorePause bool
	dir                  notes.WorkDir
}

// A host can start any program.
type host struct {
	system.System
	hasSurvivor func() bool
}

func (host) Find(string) error { return nil }

func (h host) FindSurvivor(job.LockIDs) (job.Survivor, bool) {
	return job.Survivor{}, h.hasSurvivor != nil && h.hasSurvivor()
}

// acquire gives up after an hour, so that a wait without end fails the test.
func (h host) acquire(t *testing.T, backend backends.Backend, f flags) (acquire.Grant, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	grants, err := acquire.NewList(h.acquirer(backend, f)).Acquire(ctx)
	if err != nil {
		return acquire.Grant{}, err
	}
	return grants[0], nil
}

func (h host) acquirer(backend backends.Backend, f flags) *acquire.Acquirer {
	h.System = system.On(nil)
	m, observe := system.On(h), new(guardtest.Events).Observe
	oncePer := state.NewOncePer(f.oncePer, 1, time.Now())
	store := state.Open(m, backend, state.Options{Name: guardtest.Name, OncePer: oncePer, Dir: f.dir, Observe: observe})
	caught := make(chan struct{})
	close(caught)
	return acquire.New(m, backend, store, acquire.Request{
		Name:          guardtest.Name,
		Run:           "new",
		Slots:         max(1, f.slots),
		Wait:          f.wait,
		Replace:       f.replace,
		IgnorePause:   f.ignorePause,
		OncePer:       f.oncePer > 0,
		SignalsCaught: caught,
		Observe:       observe,
	})
}

func pause(b *guardtest.Backend, d time.Duration) {
	text, _ := (&notes.Pauses{Current: []notes.Pause{{Until: time.Now().Add(d)}}}).Encode()
	b.SetNote(backends.PauseNote, text)
}

func isPaused(err error) bool {
	_, paused := errors.AsType[*acquire.Paused](err)
	return paused
}

func TestGrant(t *testing.T) {
	guardtest.Run(t, "is of the first free slot", func(t *testing.T) {
		b := guardtest.New()
		b.Start(guardtest.Claim("old"))
		if grant, err := (host{}).acquire(t, b, flags{slots: 3}); err != nil || grant.Claim.Slot != 2 {
			t.Errorf("got slot %d, %v", grant.Claim.Slot, err)
		}
	})
	for answer, since := range map[time.Duration]time.Duration{time.Second: 0, 8 * time.Second: 8 * time.Second} {
		name := "counts from the last call sent, if the answer takes " + answer.String()
		guardtest.Run(t, name, func(t *testing.T) {
			b, begun := guardtest.New(), time.Now()
			b.Before(guardtest.TryLock, func(context.Context) error {
				time.Sleep(answer)
				return nil
			})
			grant, err := host{}.acquire(t, b, flags{})
			renewed := b.Count(guardtest.Renew) > 0
			if err != nil || grant.Since.Sub(begun) != since || renewed != (since > 0) {
				t.Errorf("got %v, counting from %v, renewed %v", err, grant.Since.Sub(begun), renewed)
			}
		})
	}
}

func TestGrantAfterARestart(t *testing.T) {
	guardtest.Run(t, "has a place among the runs that replace", func(t *testing.T) {
		b := guardtest.New()
		awayFor(time.Second)(b)
		_, err := host{}.acquire(t, b, flags{replace: true, wait: term})
		latest, _ := b.LatestReplacer(t.Context(), guardtest.Key)
		if err != nil || latest != "new" {
			t.Errorf("got %v, and the latest run is %q", err, latest)
		}
	})
	guardtest.Run(t, "that follows a slow answer", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.TryLock, func(context.Context) error {
			time.Sleep(8 * time.Second)
			return nil
		})
		b.Before(guardtest.Renew, guardtest.FailFor(9*time.Second, backends.ErrUnavailable))
		if _, err := (host{}).acquire(t, b, flags{oncePer: time.Hour}); err != nil {
			t.Error(err)
		}
	})
}

func TestSignalDuringTheFirstRenewalLeavesNoLock(t *testing.T) {
	guardtest.Run(t, "after a slow answer", func(t *testing.T) {
		b := guardtest.New()
		ctx, interrupt := context.WithCancel(t.Context())
		b.Before(guardtest.TryLock, func(context.Context) error {
			time.Sleep(8 * time.Second)
			return nil
		})
		b.Before(guardtest.Renew, func(ctx context.Context) error {
			interrupt()
			return ctx.Err()
		})
		b.Before(guardtest.Release, context.Context.Err)
		_, err := acquire.NewList(host{}.acquirer(b, flags{})).Acquire(ctx)
		if !errors.Is(err, context.Canceled) || b.Holder() != "" {
			t.Errorf("got %v, and the lock is of %q", err, b.Holder())
		}
	})
}

func TestNoGrant(t *testing.T) {
	guardtest.Run(t, "during a pause, and the lock is not touched", func(t *testing.T) {
		b := guardtest.New()
		pause(b, time.Hour)
		if _, err := (host{}).acquire(t, b, flags{}); !isPaused(err) || b.Count(guardtest.TryLock) != 0 {
			t.Errorf("got %v after %d bids", err, b.Count(guardtest.TryLock))
		}
	})
	guardtest.Run(t, "if a pause begins while the lock is taken", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.TryLock, func(context.Context) error {
			pause(b, time.Hour)
			return nil
		})
		if _, err := (host{}).acquire(t, b, flags{}); !isPaused(err) || b.Holder() != "" {
			t.Errorf("got %v, and the lock is of %q", err, b.Holder())
		}
	})
	guardtest.Run(t, "if the holder leaves a survivor while the lock is taken", func(t *testing.T) {
		b := guardtest.New()
		h := host{hasSurvivor: func() bool { return b.Count(guardtest.TryLock) > 0 }}
		if _, err := h.acquire(t, b, flags{}); !errors.Is(err, backends.ErrBusy) || b.Holder() != "" {
			t.Errorf("got %v, and the lock is of %q", err, b.Holder())
		}
	})
	guardtest.Run(t, "if a later run asks to replace, and that run is not stopped", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.TryLock, func(ctx context.Context) error {
			b.Start(guardtest.Claim("later"))
			return b.SetReplacer(ctx, guardtest.Claim("later"))
		})
		_, err := host{}.acquire(t, b, flags{replace: true})
		if !errors.Is(err, acquire.ErrOvertaken) || b.AskedToStop("later") != "" {
			t.Errorf("got %v, and the later run has the request %q", err, b.AskedToStop("later"))
		}
	})
}
