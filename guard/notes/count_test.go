package notes_test

import (
	"strings"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
)

func TestTimesInTheFutureGiveWayToTheLastTrueOnes(t *testing.T) {
	var h notes.History
	for _, run := range [][2]int{{900, 0}, {0, 0}, {10, 3}, {910, 0}, {920, 3}} {
		h.Add(notes.EntryOf(record(1, run[0], run[1]), ""))
	}
	h.DropTimesAfter(at(921))
	if h.First != at(900) || h.LastSuccess != at(911) || h.LastFailure != at(921) {
		t.Errorf("with no time past the limit: %+v", h.Summary)
	}
	h.DropTimesAfter(at(30))
	if h.LastSuccess != at(1) || h.LastFailure != at(11) || h.Runs != 5 || h.FailsInARow != 1 {
		t.Errorf("got %+v", h.Summary)
	}
	h.Add(notes.EntryOf(record(1, 20, 3), ""))
	if h.First != at(20) {
		t.Errorf("the first run is at %v", h.First)
	}
}

func TestCrashThatIsCorrectedToASuccessWasNoFailure(t *testing.T) {
	var h notes.History
	h.AddMissing(record(1, 0, 3))
	h.AddMissing(record(1, 10, crashed))
	h.Add(notes.EntryOf(record(1, 10, 0), ""))
	if h.Runs != 2 || h.FailsInARow != 0 || h.LastFailure != at(1) || h.LastSuccess != at(11) {
		t.Errorf("got %+v", h.Summary)
	}
	if h.Failures != 2 {
		t.Errorf("the total of failures is %d, but a counter must never fall", h.Failures)
	}
}

func TestRunInAnotherSlotSetsNoTimeBack(t *testing.T) {
	var h notes.History
	h.SeenIn(backends.Key{Slot: 2}, 1)
	h.Add(notes.EntryOf(record(1, 10, 0), ""))
	h.Add(notes.EntryOf(record(2, 5, 0), ""))
	h.Add(notes.EntryOf(record(1, 20, 3), ""))
	h.AddMissing(record(2, 15, crashed))
	if h.LastSuccess != at(11) || h.LastFailure != at(21) || h.FailsInARow != 2 {
		t.Errorf("got %+v", h.Summary)
	}
}

func TestHistoryLearnsOfSlotsOnce(t *testing.T) {
	var h notes.History
	if h.SeenIn(backends.Key{Slot: 1}, 1) || h.HasSlots() {
		t.Error("the first slot counts as several")
	}
	if !h.SeenIn(backends.Key{Slot: 3}, 1) || h.SeenIn(backends.Key{Slot: 2}, 1) {
		t.Error("only the first run in another slot should change the history")
	}
	text := encode(t, &h)
	if !strings.Contains(text, `"counted":[{"slot":3,"runs":[]}]`) || !decode(t, text).HasSlots() {
		t.Errorf("it is stored as %s", text)
	}
}

func TestReaderEndsOnlyTheFailuresOfReaders(t *testing.T) {
	const reader = backends.FirstReader
	var h notes.History
	h.SeenIn(backends.Key{Slot: reader}, 1)
	h.AddMissing(record(reader, 5, crashed))
	h.Add(notes.EntryOf(record(reader+1, 20, 0), ""))
	h.AddMissing(record(1, 10, 3)) // it could not add itself
	h.AddMissing(record(reader, 30, crashed))
	if h.FailsInARow != 2 || h.ReaderFails != 1 {
		t.Errorf("after a failed writer and a crashed reader: %+v", h.Summary)
	}
	h.Add(notes.EntryOf(record(reader, 30, 0), ""))
	if h.FailsInARow != 1 || h.ReaderFails != 0 {
		t.Errorf("after the crash was corrected: %+v", h.Summary)
	}
	h.AddMissing(record(1, 25, 0))
	if h.FailsInARow != 0 {
		t.Errorf("after a writer's success: %+v", h.Summary)
	}
}

func TestReadersCountAgainOnceTheWritersExpectationIsRemoved(t *testing.T) {
	given := notes.Limit{Given: true}
	hourly := notes.Expectation{Every: notes.Limit{Given: true, Value: time.Hour}, Schedule: &notes.Schedule{}}
	nightly := notes.Expectation{Every: given, Schedule: &notes.Schedule{At: "daily"}}
	noPeriod, noSchedule := notes.Expectation{Every: given}, notes.Expectation{Schedule: &notes.Schedule{}}
	for _, c := range []struct {
		stored, next notes.Expectation
		counts       bool
	}{
		{hourly, noPeriod, true},
		{hourly, noSchedule, false},
		{nightly, noPeriod, false},
		{nightly, noSchedule, true},
		{nightly, notes.Expectation{}, false},
	} {
		var h notes.History
		h.Expect(c.stored, at(0))
		h.Expect(c.next, at(0))
		h.Add(notes.EntryOf(record(backends.FirstReader, 10, 0), ""))
		if h.LastSuccess.IsZero() == c.counts {
			t.Errorf("%+v: the last success is %v", c, h.LastSuccess)
		}
	}
}
