package state_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/notes"
	"runlock/guard/state"
	"runlock/internal/test/guardtest"
)

func TestContendedNote(t *testing.T) {
	guardtest.Run(t, "gets a run in the end", func(t *testing.T) {
		b := guardtest.New()
		r := begin(t, b, "a", plain)
		b.Before(guardtest.Amend, guardtest.FailFor(10*time.Second, backends.ErrBusy))
		r.finish(0)
		wantListed(t, b, "a")
		if r.events.Count(event.HistoryFailed) > 0 {
			t.Error("told of a wait that ended well")
		}
	})
	guardtest.Run(t, "gets a skip in the end", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.Amend, guardtest.FailFor(10*time.Second, backends.ErrBusy))
		skip(t, b, notes.Expectation{})
		if skips, err := notes.DecodeSkips(b.Note(backends.SkipsNote)); err != nil || skips.Count != 1 {
			t.Errorf("got %+v, %v", skips, err)
		}
	})
	guardtest.Run(t, "gets a skip from a slow server", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.Amend, func(ctx context.Context) error {
			time.Sleep(5 * time.Second)
			return ctx.Err()
		})
		skip(t, b, notes.Expectation{})
		if skips, err := notes.DecodeSkips(b.Note(backends.SkipsNote)); err != nil || skips.Count != 1 {
			t.Errorf("got %+v, %v", skips, err)
		}
	})
	guardtest.Run(t, "is not taken for a busy lock", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.Amend, guardtest.Fail(backends.ErrBusy))
		err := own(t, b, "a", state.NewOncePer(day, 2, time.Now())).Begin(t.Context(), 0)
		if err == nil || errors.Is(err, backends.ErrBusy) {
			t.Errorf("a run with --attempts got %v", err)
		}
	})
	for err, longest := range map[error]time.Duration{backends.ErrBusy: 21 * time.Second, errBroken: 0} {
		guardtest.Run(t, "is given up: "+err.Error(), func(t *testing.T) {
			b := guardtest.New()
			r := begin(t, b, "a", plain)
			b.Before(guardtest.Amend, guardtest.Fail(err))
			start := time.Now()
			r.finish(0)
			if told := r.events.Count(event.HistoryFailed); told != 1 || time.Since(start) > longest {
				t.Errorf("told %d times, after %v", told, time.Since(start))
			}
		})
	}
}

// beginInSlot2 returns the claim of a run that has recorded its start, and does nothing more.
func beginInSlot2(t *testing.T, b *guardtest.Backend) backends.Claim {
	t.Helper()
	claim := backends.Claim{Key: backends.Key{Name: guardtest.Name, Slot: 2}, Run: "second"}
	store := open(b, plain, new(guardtest.Events).Observe)
	owner := store.Own(&heldLock{}, claim, "true", store.Snapshot(t.Context(), claim.Key))
	defer owner.Close()
	if err := owner.Begin(t.Context(), 0); err != nil {
		t.Fatal(err)
	}
	return claim
}

func TestOtherSlots(t *testing.T) {
	guardtest.Run(t, "a crash there is added once, and only by a success", func(t *testing.T) {
		b := guardtest.New()
		beginInSlot2(t, b)
		begin(t, b, "a", plain).finish(1)
		wantListed(t, b, "a")
		begin(t, b, "b", plain).finish(0)
		begin(t, b, "c", plain).finish(0)
		wantListed(t, b, "c", "b", "second", "a")
	})
	guardtest.Run(t, "a holder there is no crash", func(t *testing.T) {
		b := guardtest.New()
		b.Give(beginInSlot2(t, b))
		begin(t, b, "a", plain).finish(0)
		wantListed(t, b, "a")
	})
	guardtest.Run(t, "a time in the future there is taken back", func(t *testing.T) {
		b := guardtest.New()
		record := backends.Record{Claim: beginInSlot2(t, b), Ended: time.Now().Add(30 * day), Exit: 1}
		record.Started = record.Ended
		b.SetRecord(record)
		begin(t, b, "a", plain).finish(0)
		wantListed(t, b, "a", "second")
		if h := history(t, b); !h.First.Equal(time.Now()) || !h.LastFailure.IsZero() || h.FailsInARow != 0 {
			t.Errorf("got %+v", h.Summary)
		}
	})
	guardtest.Run(t, "are not looked at by the run of a plain lock", func(t *testing.T) {
		b := guardtest.New()
		begin(t, b, "a", plain).finish(0)
		if got := b.Count(guardtest.Inspect); got > 0 {
			t.Errorf("looked %d times", got)
		}
	})
}
