package notes

import (
	"bytes"
	"slices"
	"time"

	"runlock/backends"
)

// Runs are counted in the order in which they are added, because the clocks of hosts cannot be trusted.

// Add lists and counts a run that has just ended. If the run has lost its lock, its successor may have
// listed it as crashed. Then that is corrected.
func (h *History) Add(e Entry) {
	if at := h.find(e.Run); at >= 0 {
		h.correct(at, e)
	} else {
		h.list(e)
		h.extendRow(e)
	}
	h.endAttempt(e)
}

// AddMissing adds the run of a record, which must be over, if it has not added itself.
func (h *History) AddMissing(r backends.Record) (changed bool) {
	if r.Run == "" || slices.Contains(h.CountedIn(r.Slot).Runs, r.Run) {
		return false
	}
	h.MarkCounted(r)
	if h.find(r.Run) >= 0 {
		return true
	}
	e := EntryOf(r, "")
	e.Label = h.Labels.Of(r.Run)
	h.list(e)
	h.endAttempt(e)
	switch {
	case !h.isOutdated(e):
		h.extendRow(e)
	case h.meetsExpectation(e) && e.Ended.After(h.LastSuccess):
		h.LastSuccess = e.Ended
	case !e.Succeeded() && e.Ended.After(h.LastFailure):
		h.LastFailure = e.Ended
	}
	return true
}

// isOutdated reports whether runs in other slots have ended since a missing run did. Only its clock can tell.
// Nobody knows when a crashed run ended, so that counts as the latest.
func (h *History) isOutdated(e Entry) bool {
	if !h.HasSlots() || e.Ended.IsZero() {
		return false
	}
	failedSince := e.Succeeded() && e.Ended.Before(h.LastFailure)
	if !e.IsReader() && !h.HasFurtherSlots(false) { // only readers can have come since
		return failedSince && h.ReaderFails > 0
	}
	return failedSince || e.Ended.Before(h.LastSuccess)
}

func (h *History) find(run backends.RunID) int {
	return bytes.Index(h.lines, []byte(`{"run":"`+run+`"`))
}

func (h *History) list(e Entry) {
	line, _ := jsonLine(e) // only a year past 9999 cannot be written
	h.lines = append(line, h.lines...)
	h.Runs++
	if !e.Succeeded() {
		h.Failures++
	}
	h.SeenAt(e.Started)
}

// extendRow makes a run the latest.
func (h *History) extendRow(e Entry) {
	if h.meetsExpectation(e) {
		h.LastSuccess = h.nextTime(h.LastSuccess, e)
	}
	if e.Succeeded() {
		h.cutRow(e, 0)
		h.dropErrors(e)
		return
	}
	h.FailsInARow++
	if e.IsReader() {
		h.ReaderFails++
	}
	h.LastFailure = h.nextTime(h.LastFailure, e)
}

// cutRow takes the failures before a success out of the row. A reader mends no writer.
func (h *History) cutRow(success Entry, listedSince int) {
	writers := max(0, h.FailsInARow-h.ReaderFails)
	h.ReaderFails = min(h.ReaderFails, listedSince)
	if success.IsReader() {
		h.FailsInARow = writers + h.ReaderFails
	} else {
		h.FailsInARow = min(h.FailsInARow, listedSince)
	}
}

// meetsExpectation reports whether a run counts for LastSuccess.
func (h *History) meetsExpectation(e Entry) bool {
	return e.Succeeded() && (!e.IsReader() || !h.WriterExpects)
}

// nextTime keeps a time of the summary from going back. Runs of one slot follow each other, whatever their
// clocks say. A run in another slot may have been held up, or have started long before it crashed.
func (h *History) nextTime(stored time.Time, e Entry) time.Time {
	if h.HasSlots() && stored.After(e.Time()) {
		return stored
	}
	return e.Time()
}

// correct replaces the line that begins at the given offset.
func (h *History) correct(at int, e Entry) {
	old, after, _ := bytes.Cut(h.lines[at:], []byte("\n"))
	wasCrash := !bytes.Contains(old, []byte(`"ended":`))
	listedSince := bytes.Count(h.lines[:at], []byte("\n"))
	line, _ := jsonLine(e)
	h.lines = slices.Concat(h.lines[:at], line, after)
	h.SeenAt(e.Started)
	if !e.Succeeded() {
		return
	}
	h.cutRow(e, listedSince)
	if h.meetsExpectation(e) && e.Ended.After(h.LastSuccess) {
		h.LastSuccess = e.Ended
	}
	if wasCrash && h.LastFailure.Equal(e.Started) {
		h.LastFailure = h.latest(func(e Entry) bool { return !e.Succeeded() })
	}
}

func (h *History) endAttempt(e Entry) {
	for i, attempt := range h.Attempts {
		if attempt.Run == e.Run {
			e.Attempt, e.Unknown = attempt.Attempt, attempt.Unknown
			h.Attempts[i] = e
		}
	}
}

// latest returns the time of the newest listed run that matches, or zero.
func (h *History) latest(matches func(Entry) bool) time.Time {
	for e := range h.Entries() {
		if matches(e) {
			return e.Time()
		}
	}
	return time.Time{}
}

// DropTimesAfter takes back what a run with a wrong clock has put into the summary.
func (h *History) DropTimesAfter(limit time.Time) {
	if h.LastSuccess.After(limit) {
		h.LastSuccess = h.latest(func(e Entry) bool { return h.meetsExpectation(e) && !e.Time().After(limit) })
	}
	if h.LastFailure.After(limit) {
		h.LastFailure = h.latest(func(e Entry) bool { return !e.Succeeded() && !e.Time().After(limit) })
	}
	if h.First.After(limit) {
		h.First = time.Time{} // the next run that is added sets it
	}
}
