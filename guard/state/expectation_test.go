package state_test

import (
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/notes"
	"runlock/guard/state"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

var (
	nightly = notes.Schedule{At: "0 3 * * *", Zone: "UTC", Within: time.Hour}
	// These are what --expect-at and --expect-every give. Each removes the other.
	expectNightly = notes.Expectation{Every: notes.Limit{Given: true}, Schedule: &nightly}
	expectDaily   = notes.Expectation{Every: notes.Limit{Given: true, Value: day}, Schedule: &notes.Schedule{}}
)

// A call is a run or a skip. It returns how often it has told that it cannot use the notes.
type call func(*testing.T, *guardtest.Backend, notes.Expectation) (historyFailed int)

func openExpecting(b *guardtest.Backend, expected notes.Expectation, events *guardtest.Events) *state.Store {
	options := state.Options{Name: guardtest.Name, Expected: expected, Observe: events.Observe}
	return state.Open(system.On(nil), b, options)
}

func startRun(t *testing.T, b *guardtest.Backend, expected notes.Expectation) int {
	t.Helper()
	var events guardtest.Events
	store := openExpecting(b, expected, &events)
	snapshot := store.Snapshot(t.Context(), guardtest.Key)
	owner := store.Own(&heldLock{}, guardtest.Claim("a"), "true", snapshot)
	defer owner.Close()
	if err := owner.Begin(t.Context(), 0); err != nil {
		t.Fatal(err)
	}
	return events.Count(event.HistoryFailed)
}

func skip(t *testing.T, b *guardtest.Backend, expected notes.Expectation) int {
	var events guardtest.Events
	openExpecting(b, expected, &events).CountSkip(t.Context(), nil)
	return events.Count(event.HistoryFailed)
}

func wantExpected(t *testing.T, b *guardtest.Backend, schedule notes.Schedule, every time.Duration) {
	t.Helper()
	got, err := notes.DecodeSchedule(backends.Note{Text: b.Note(backends.ScheduleNote)})
	h := history(t, b)
	if err != nil || got != schedule || h.ExpectEvery != every || h.First.IsZero() {
		t.Errorf("stored are %+v, %v and %+v", got, err, h.Summary)
	}
}

func TestScheduleOfARun(t *testing.T)  { testSchedule(t, startRun) }
func TestScheduleOfASkip(t *testing.T) { testSchedule(t, skip) }

func testSchedule(t *testing.T, call call) {
	guardtest.Run(t, "is stored, stays, and takes turns with a period", func(t *testing.T) {
		b := guardtest.New()
		call(t, b, expectDaily)
		if text := b.Note(backends.ScheduleNote); text != nil {
			t.Errorf("a period alone stores %q", text)
		}
		call(t, b, expectNightly)
		wantExpected(t, b, nightly, 0)
		call(t, b, notes.Expectation{})
		wantExpected(t, b, nightly, 0)
		call(t, b, expectDaily)
		wantExpected(t, b, notes.Schedule{}, day)
	})
	guardtest.Run(t, "is not written again", func(t *testing.T) {
		b := guardtest.New()
		call(t, b, notes.Expectation{})
		plainWrites := b.Count(guardtest.Amend)
		call(t, b, expectNightly)
		before := b.Count(guardtest.Amend)
		call(t, b, expectNightly)
		if got := b.Count(guardtest.Amend) - before; got != plainWrites {
			t.Errorf("%d writes, want %d", got, plainWrites)
		}
	})
	guardtest.Run(t, "mends a damaged one", func(t *testing.T) {
		b := guardtest.New()
		b.SetNote(backends.ScheduleNote, []byte("{"))
		call(t, b, expectNightly)
		wantExpected(t, b, nightly, 0)
	})
	guardtest.Run(t, "keeps unknown fields", func(t *testing.T) {
		const want = `{"format":1,"at":"0 3 * * *","zone":"UTC","within_ns":3600000000000,"later":1}` + "\n"
		b := guardtest.New()
		b.SetNote(backends.ScheduleNote, []byte(`{"format":1,"later":1,"at":"@daily"}`))
		call(t, b, expectNightly)
		if got := string(b.Note(backends.ScheduleNote)); got != want {
			t.Errorf("it is %q", got)
		}
	})
	guardtest.Run(t, "leaves a later format alone, and says so", func(t *testing.T) {
		const later = `{"format":2}`
		b := guardtest.New()
		b.SetNote(backends.ScheduleNote, []byte(later))
		historyFailed := call(t, b, expectNightly)
		if got := string(b.Note(backends.ScheduleNote)); got != later || historyFailed != 1 {
			t.Errorf("it is %q, told %d times", got, historyFailed)
		}
	})
	guardtest.Run(t, "that cannot be read is removed by the next call", func(t *testing.T) {
		b := guardtest.New()
		call(t, b, expectNightly)
		b.Before(guardtest.Notes, guardtest.Fail(errBroken))
		call(t, b, expectDaily)
		b.Before(guardtest.Notes, nil)
		call(t, b, expectDaily)
		wantExpected(t, b, notes.Schedule{}, day)
	})
}
