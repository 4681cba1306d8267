package notes_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
)

// withoutFailures is a history without "failures": a success with --expect-every and --alert-after, a failed
// attempt of --once-per, and a run that reached --max-time.
const withoutFailures = `{"format":1,"first":"2026-12-26T19:41:37.758483093Z","runs":3,"failures_in_a_row":2,"last_success":"2026-12-26T19:41:37.767079182Z","last_failure":"2026-12-26T19:41:37.946271565Z","expect_every_ns":93600000000000,"alert_after_ns":7200000000000,"counted":[{"slot":1,"runs":["f6a0d34d2122a9b7","a78656d45114c1e7","77c8d67c58c010ad"],"exit":124}],"attempts":[{"run":"a78656d45114c1e7","slot":1,"host":"vm","user":"root","pid":30277,"program":"sh","started":"2026-12-26T19:41:37.784906551Z","ended":"2026-12-26T19:41:37.790964772Z","exit":3,"window":"2026-12-26T19:41:37.784046Z"}]}
{"run":"f6a0d34d2122a9b7","slot":1,"host":"vm","user":"root","pid":30292,"program":"sleep","started":"2026-12-26T19:41:37.811254959Z","ended":"2026-12-26T19:41:37.946271565Z","exit":124,"reason":"max-time"}
{"run":"a78656d45114c1e7","slot":1,"host":"vm","user":"root","pid":30277,"program":"sh","started":"2026-12-26T19:41:37.784906551Z","ended":"2026-12-26T19:41:37.790964772Z","exit":3}
{"run":"77c8d67c58c010ad","slot":1,"host":"vm","user":"root","pid":30260,"program":"true","started":"2026-12-26T19:41:37.758483093Z","ended":"2026-12-26T19:41:37.767079182Z"}
`

// withFailures is that history as it is written again.
var withFailures = strings.Replace(withoutFailures, `,"last_success"`, `,"failures":2,"last_success"`, 1)

// at returns a time on one day.
func at(minute int) time.Time { return time.Date(2026, 12, 24, 0, minute, 0, 0, time.UTC) }

const crashed = -1

// record describes a run that took a minute, or crashed.
func record(slot, started, exit int) backends.Record {
	var r backends.Record
	r.Run, r.Slot, r.Started = backends.RunID(fmt.Sprint("run", started)), slot, at(started)
	if exit != crashed {
		r.Ended, r.Exit = at(started+1), exit
	}
	return r
}

func decode(t *testing.T, text string) *notes.History {
	t.Helper()
	h, err := notes.DecodeHistory([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return &h
}

func encode(t *testing.T, h *notes.History) string {
	t.Helper()
	text, err := h.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestHistoryWithoutFailuresIsWrittenBackWhole(t *testing.T) {
	h := decode(t, withoutFailures)
	if got := encode(t, h); got != withFailures {
		t.Errorf("got\n%swant\n%s", got, withFailures)
	}
	firstLine, _, _ := strings.Cut(withoutFailures, "\n")
	if got := decode(t, firstLine); got.Runs != 3 || got.FailsInARow != 2 || got.ExpectEvery != 26*time.Hour {
		t.Errorf("its first line alone reads as %+v", got.Summary)
	}
}

func TestSameRunsGiveTheStoredHistory(t *testing.T) {
	old := decode(t, withoutFailures)
	var h notes.History
	for _, run := range slices.Backward(old.PastRuns("job")) {
		h.Expect(notes.Expectation{
			Every:      notes.Limit{Given: true, Value: 26 * time.Hour},
			AlertAfter: notes.Limit{Given: true, Value: 2 * time.Hour},
		}, run.Started)
		if run.Run == old.Attempts[0].Run {
			h.AddAttempt(notes.Entry{Run: run.Run, Attempt: old.Attempts[0].Attempt}, func(notes.Entry) bool { return true })
		}
		h.MarkCounted(run.Record)
		h.Add(notes.EntryOf(run.Record, run.Stopped))
	}
	want := strings.Replace(withFailures, `,"counted":`, `,"writer_expects":true,"counted":`, 1)
	if got := encode(t, &h); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestCounts(t *testing.T) {
	type runs = []backends.Record
	var never time.Time
	for _, c := range []struct {
		name             string
		runs             runs
		inARow           int
		success, failure time.Time
	}{
		{"a failure counts from its end", runs{record(1, 0, 3)}, 1, never, at(1)},
		{"a crash counts from its start", runs{record(1, 0, 3), record(1, 10, crashed)}, 2, never, at(10)},
		{"a success ends the row", runs{record(1, 0, 3), record(1, 10, 0)}, 0, at(11), at(1)},
		{"one slot goes by order, not by clocks", runs{record(1, 10, 0), record(1, 0, 3)}, 1, at(11), at(1)},
		{"a crash in another slot is the latest", runs{record(1, 10, 0), record(2, 0, crashed)}, 1, at(11), at(0)},
		{"an old failure in another slot starts no row", runs{record(1, 10, 0), record(2, 0, 3)}, 0, at(11), at(1)},
		{"an old success in another slot ends none", runs{record(1, 10, 3), record(2, 0, 0)}, 1, at(1), at(11)},
	} {
		t.Run(c.name, func(t *testing.T) {
			var h notes.History
			for _, r := range c.runs {
				h.AddMissing(r)
			}
			if h.Runs != len(c.runs) || h.FailsInARow != c.inARow || h.LastSuccess != c.success ||
				h.LastFailure != c.failure {
				t.Errorf("got %+v", h.Summary)
			}
		})
	}
}

func TestAddMissingCountsARunOnce(t *testing.T) {
	var h notes.History
	if h.AddMissing(backends.Record{}) {
		t.Error("added a run without a record")
	}
	first, second, listed := record(1, 0, crashed), record(1, 10, 0), record(1, 20, 0)
	if !h.AddMissing(first) || !h.AddMissing(second) {
		t.Error("did not add a missing run")
	}
	firstLine, _, _ := strings.Cut(encode(t, &h), "\n")
	if brief := decode(t, firstLine); brief.AddMissing(first) || brief.AddMissing(second) {
		t.Error("a reader of the first line added a run again")
	}
	h.Add(notes.EntryOf(listed, backends.ByLoss))
	h.AddMissing(record(1, 20, crashed))
	if runs := h.PastRuns("job"); h.Runs != 3 || len(runs) != 3 || runs[0].Stopped != backends.ByLoss {
		t.Errorf("counts %d runs, and lists %+v", h.Runs, runs)
	}
}

func TestRunThatWasTakenForCrashedCorrectsItsLine(t *testing.T) {
	var h notes.History
	h.AddMissing(record(1, 0, 3))
	h.AddMissing(record(1, 10, crashed))
	h.AddMissing(record(1, 20, 3))
	h.Add(notes.EntryOf(record(1, 10, 0), ""))
	if h.Runs != 3 || h.FailsInARow != 1 || h.LastSuccess != at(11) {
		t.Errorf("got %+v", h.Summary)
	}
	if runs := h.PastRuns("job"); len(runs) != 3 || runs[1].Ended != at(11) {
		t.Errorf("lists %+v", runs)
	}
}

func TestHistoryDropsTheOldestRunsButCountsAll(t *testing.T) {
	var h notes.History
	const total = notes.KeptRuns + 5
	for i := range total {
		h.AddMissing(record(1, i, 0))
	}
	stored := decode(t, encode(t, &h))
	runs := stored.PastRuns("job")
	if stored.Runs != total || len(runs) != notes.KeptRuns || runs[0].Started != at(total-1) {
		t.Errorf("counts %d runs, and lists %d from %v", stored.Runs, len(runs), runs[0].Started)
	}
}

func TestHistoryThatIsCutAnywhereKeepsItsWholeLinesAndTakesARun(t *testing.T) {
	for cut := 0; cut < len(withoutFailures); cut += 7 {
		text := withoutFailures[:cut]
		h := decode(t, text)
		h.AddMissing(record(1, 0, 0))
		mended := encode(t, h)
		want := max(1, strings.Count(text, "\n"))
		if got := len(decode(t, mended).PastRuns("job")); got != want || strings.Count(mended, "\n") != want+1 {
			t.Fatalf("cut at %d, it lists %d runs, want %d:\n%s", cut, got, want, mended)
		}
	}
}

func TestDamagedLinesAndPaddingAreDropped(t *testing.T) {
	h := decode(t, strings.Replace(withoutFailures, "\n", "\n\x00\x00junk\n", 1)+"\n\n")
	if runs := h.PastRuns("job"); len(runs) != 3 {
		t.Errorf("lists %+v", runs)
	}
	if got := encode(t, h); got != withFailures {
		t.Errorf("wrote\n%s", got)
	}
}

func TestAttemptsAreThoseOfTheLatestWindow(t *testing.T) {
	var h notes.History
	add := func(run backends.RunID, window time.Time) {
		attempt := notes.Entry{Run: run, Attempt: notes.Attempt{Window: window}}
		h.AddAttempt(attempt, func(e notes.Entry) bool { return e.Window.Equal(window) })
	}
	add("earlier", at(0))
	for _, run := range []backends.RunID{"a", "a", "never started"} {
		add(run, at(60))
	}
	h.DropAttempt("never started")
	if len(h.Attempts) != 1 || h.Attempts[0].Run != "a" {
		t.Errorf("got %+v", h.Attempts)
	}
}

func TestExpectationStaysUntilALineChangesIt(t *testing.T) {
	h := decode(t, withoutFailures)
	if h.Expect(notes.Expectation{}, at(0)) {
		t.Error("a line that says nothing changed something")
	}
	changed := h.Expect(notes.Expectation{AlertAfter: notes.Limit{Given: true}}, at(0))
	if !changed || h.AlertAfter != 0 || h.ExpectEvery != 26*time.Hour {
		t.Errorf("after never: %+v", h.Summary)
	}
}
