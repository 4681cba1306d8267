package notes

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"runlock/backends"
)

// Skips is the note that runs write when they do not get the lock. It is one line of words, which is quicker
// to write than JSON: the format, the count, and three words for each holder that has no record.
type Skips struct {
	Count    int
	blockers []blocker
	unknown  []string // the words from the first NAME=VALUE on
}

// A blocker is a holder without a record, and when a run first skipped behind it.
type blocker struct {
	slot   int
	holder string
	since  time.Time
}

// holderName has the lock's last run in it. So a session that takes the lock again after a run counts
// as a new holder.
func holderName(s backends.LockStatus) string {
	var last backends.RunID
	if s.Record != nil {
		last = s.Record.Run
	}
	return fmt.Sprintf("%d/%d/%x/%x", s.Unrecorded.Session, s.Unrecorded.PID, s.Unrecorded.Run, last)
}

// DecodeSkips leaves out what is damaged.
func DecodeSkips(text []byte) (s Skips, err error) {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	words := strings.Fields(string(line))
	if len(words) == 0 {
		return s, nil
	}
	if version, _ := strconv.Atoi(words[0]); version > format {
		return s, ErrNewer
	}
	isUnknown := func(word string) bool { return strings.Contains(word, "=") }
	if i := slices.IndexFunc(words, isUnknown); i >= 0 && len(line) <= maxWithUnknown {
		words, s.unknown = words[:i], words[i:]
	}
	if len(words) < 2 {
		return s, nil
	}
	s.Count, _ = strconv.Atoi(words[1])
	for rest := words[2:]; len(rest) >= 3; rest = rest[3:] {
		slot, slotErr := strconv.Atoi(rest[0])
		millis, timeErr := strconv.ParseInt(rest[2], 10, 64)
		if slotErr == nil && timeErr == nil {
			s.blockers = append(s.blockers, blocker{slot, rest[1], time.UnixMilli(millis)})
		}
	}
	return s, nil
}

// Encode returns the note's line.
func (s *Skips) Encode() []byte {
	words := []string{strconv.Itoa(format), strconv.Itoa(s.Count)}
	for _, b := range s.blockers {
		words = append(words, fmt.Sprintf("%d %s %d", b.slot, b.holder, b.since.UnixMilli()))
	}
	return []byte(strings.Join(append(words, s.unknown...), " ") + "\n")
}

// Add counts a skip. Of each slot it keeps only the current holder, with the time of the first skip behind it.
func (s *Skips) Add(holders []backends.LockStatus, now time.Time) {
	s.Count++
	for _, holder := range holders {
		if !holder.Recorded && !s.firstBehind(holder).IsZero() {
			continue
		}
		s.blockers = slices.DeleteFunc(s.blockers, func(b blocker) bool { return b.slot == holder.Slot })
		if !holder.Recorded {
			s.blockers = append(s.blockers, blocker{holder.Slot, holderName(holder), now})
		}
	}
}

// firstBehind returns zero if no run has skipped behind this holder.
func (s *Skips) firstBehind(holder backends.LockStatus) time.Time {
	name := holderName(holder)
	return first(s.blockers, func(b blocker) bool { return b.slot == holder.Slot && b.holder == name }).since
}

// SetAges makes each holder that has no record at least as old as the first skip behind it.
func (s *Skips) SetAges(holders []backends.LockStatus, now time.Time) {
	for i, holder := range holders {
		if !holder.Held || holder.Recorded {
			continue
		}
		if first := s.firstBehind(holder); !first.IsZero() {
			holders[i].Unrecorded.HeldFor = max(holder.Unrecorded.HeldFor, now.Sub(first))
		}
	}
}
