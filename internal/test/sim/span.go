package sim

import "time"

// A span is a stretch of a scenario's time, with both of its ends.
type span struct{ from, to time.Duration }

// until returns all of the time up to t.
func until(t time.Duration) span { return span{0, t} }

// meets is false for a span that never began, even beside one that never ends.
func (s span) meets(other span) bool {
	return s.from != never && s.from <= other.to && other.from <= s.to
}

func (s span) contains(t time.Duration) bool { return s.from <= t && t <= s.to }
func (s span) length() time.Duration         { return s.to - s.from }

// reach returns how far the spans lead from the given time without a gap.
func reach(from time.Duration, spans []span) time.Duration {
	for before := time.Duration(-1); from > before; {
		before = from
		for _, s := range spans {
			if s.contains(from) {
				from = s.to
			}
		}
	}
	return from
}
