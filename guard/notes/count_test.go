package notes_test

import (
	"strings"
	"testing"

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
