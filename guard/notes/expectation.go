package notes

import "time"

// A Limit is what a job's line says of one duration that is stored with its lock.
type Limit struct {
	// Given is false if the stored value stays.
	Given bool
	// Value is zero for "never", which removes the stored one.
	Value time.Duration
}

// Or returns the value that holds, given the stored one.
func (l Limit) Or(stored time.Duration) time.Duration {
	if l.Given {
		return l.Value
	}
	return stored
}

// An Expectation is what a job's line says of how the job should behave.
type Expectation struct {
	Every, AlertAfter Limit
	// Schedule is nil if the stored one stays, and zero if that is removed.
	Schedule *Schedule
	// Shared is true if the line is a reader's.
	Shared bool
}

// Given reports whether the line says anything.
func (e Expectation) Given() bool { return e.Every.Given || e.AlertAfter.Given || e.Schedule != nil }

// Any reports whether the line expects anything, rather than only removing what is stored.
func (e Expectation) Any() bool {
	return e.OfSuccess() || e.AlertAfter.Value > 0
}

// OfSuccess reports whether the line says when a success is due.
func (e Expectation) OfSuccess() bool { return e.Every.Value > 0 || e.HasSchedule() }

// HasSchedule reports whether the line gives a schedule.
func (e Expectation) HasSchedule() bool { return e.Schedule != nil && e.Schedule.At != "" }

// Expect stores the durations of an expectation, and the time from which it counts.
func (h *History) Expect(e Expectation, now time.Time) (changed bool) {
	every, alertAfter := e.Every.Or(h.ExpectEvery), e.AlertAfter.Or(h.AlertAfter)
	writerExpects := h.writerExpectsAfter(e)
	same := every == h.ExpectEvery && alertAfter == h.AlertAfter && writerExpects == h.WriterExpects
	lacksStart := e.Any() && h.First.IsZero()
	if same && !lacksStart {
		return false
	}
	h.ExpectEvery, h.AlertAfter, h.WriterExpects = every, alertAfter, writerExpects
	h.SeenAt(now)
	return true
}

// writerExpectsAfter goes by the last line that has said when a success is due, until a line removes that.
// The schedule is in another note, so a writer's expectation without a period is taken to be a schedule.
func (h *History) writerExpectsAfter(e Expectation) bool {
	switch {
	case e.OfSuccess():
		return !e.Shared
	case h.ExpectEvery > 0:
		return h.WriterExpects && !e.Every.Given
	}
	return h.WriterExpects && e.Schedule == nil
}
