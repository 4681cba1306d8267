package state_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/state"
	"runlock/internal/test/guardtest"
)

func daily(attempts int) state.OncePer { return state.NewOncePer(day, attempts, time.Now().UTC()) }

func wantAlreadyRan(t *testing.T, b *guardtest.Backend, attempts int) {
	t.Helper()
	time.Sleep(time.Minute)
	before := b.Record()
	err := own(t, b, "late", daily(attempts)).Begin(t.Context(), 0)
	if _, ok := errors.AsType[*state.AlreadyRan](err); !ok {
		t.Errorf("got %v, want the window to be used", err)
	}
	if got := b.Record(); got != before {
		t.Errorf("a run that skipped wrote %+v", got)
	}
}

func TestWindow(t *testing.T) {
	guardtest.Run(t, "has one run, whatever plain runs come between", func(t *testing.T) {
		b := guardtest.New()
		begin(t, b, "a", daily(1)).finish(1)
		begin(t, b, "b", plain).finish(0)
		wantAlreadyRan(t, b, 1)
		time.Sleep(day)
		begin(t, b, "c", daily(1))
	})
	guardtest.Run(t, "is the one in which the run was invoked", func(t *testing.T) {
		b, invoked := guardtest.New(), daily(1)
		time.Sleep(day + time.Hour)
		begin(t, b, "a", invoked).finish(0)
		begin(t, b, "b", daily(1))
	})
	guardtest.Run(t, "is not used against the run whose own claim landed unanswered", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.SaveAnswer, guardtest.FailFor(time.Second, backends.ErrUnavailable))
		if err := own(t, b, "a", daily(1)).Begin(t.Context(), time.Minute); err != nil {
			t.Error(err)
		}
	})
	guardtest.Run(t, "is not claimed after a signal", func(t *testing.T) {
		b := guardtest.New()
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		r := own(t, b, "a", daily(1))
		if err := r.Begin(ctx, 0); err == nil || !r.Abort(143) || b.Count(guardtest.Save) != 0 {
			t.Errorf("got %v and the record %+v", err, b.Record())
		}
	})
}

func TestGivingTheWindowBack(t *testing.T) {
	guardtest.Run(t, "restores the one before, through an outage", func(t *testing.T) {
		b := guardtest.New()
		begin(t, b, "a", daily(1)).finish(0)
		yesterday := b.Record().Window
		time.Sleep(day)
		r := begin(t, b, "b", daily(1))
		b.Before(guardtest.Any, guardtest.FailFor(3*time.Second, backends.ErrUnavailable))
		if unused := r.Abort(127); !unused || !b.Record().Window.Equal(yesterday) {
			t.Errorf("unused is %v, and the record %+v", unused, b.Record())
		}
		begin(t, b, "c", daily(1))
	})
	for name, trouble := range map[string]func(*guardtest.Backend, *run){
		"a gap":  func(_ *guardtest.Backend, r *run) { r.lock.gaps.Add(1) },
		"a loss": func(_ *guardtest.Backend, r *run) { r.lock.lost.Store(true) },
		"a failed write": func(b *guardtest.Backend, _ *run) {
			b.Before(guardtest.Save, guardtest.Fail(errBroken))
		},
	} {
		guardtest.Run(t, "is not certain after "+name, func(t *testing.T) {
			b := guardtest.New()
			r := begin(t, b, "a", daily(1))
			trouble(b, r)
			if r.Abort(127) {
				t.Error("the window is said to be unused")
			}
		})
	}
	guardtest.Run(t, "is not certain while the claim may still land", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.Save, guardtest.Hang)
		r := own(t, b, "a", daily(1))
		if err := r.Begin(t.Context(), 0); err == nil || r.Abort(125) {
			t.Errorf("got %v, or the window is said to be unused", err)
		}
	})
}

func TestAttempts(t *testing.T) {
	guardtest.Run(t, "follow a failure and a crash up to their limit", func(t *testing.T) {
		b := guardtest.New()
		begin(t, b, "a", daily(3)).finish(1)
		time.Sleep(time.Minute)
		begin(t, b, "b", daily(3))
		time.Sleep(time.Minute)
		begin(t, b, "c", daily(3)).finish(1)
		wantAlreadyRan(t, b, 3)
	})
	guardtest.Run(t, "end with a success", func(t *testing.T) {
		b := guardtest.New()
		begin(t, b, "a", daily(3)).finish(0)
		wantAlreadyRan(t, b, 3)
	})
	guardtest.Run(t, "end if the history is gone", func(t *testing.T) {
		b := guardtest.New()
		begin(t, b, "a", daily(3)).finish(1)
		b.SetNote(backends.HistoryNote, nil)
		wantAlreadyRan(t, b, 3)
	})
	guardtest.Run(t, "do not start if they cannot be counted", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.Amend, guardtest.Fail(errBroken))
		err := own(t, b, "a", daily(3)).Begin(t.Context(), 0)
		if !errors.Is(err, errBroken) || b.Count(guardtest.Save) != 0 {
			t.Errorf("got %v and the record %+v", err, b.Record())
		}
	})
}
