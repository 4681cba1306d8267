package notes

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"

	"runlock/backends"
)

const (
	// KeptRuns is how many runs a history lists.
	KeptRuns = 100
	// KeptAttempts is how many starts of one window it lists.
	KeptAttempts = 100
	// keptCounted is how many runs of a slot it remembers to have counted.
	keptCounted = 6
)

// A History is the note of a lock's runs: a summary on the first line, then a line for each run, newest first.
//
// A run adds itself when it ends. If it does not, as after a crash, the next run adds it from its record.
// Until then, whoever reads the history does the same in memory. So a plain run writes the history only once.
type History struct {
	Summary
	// Damaged is true if the note was not empty, but nothing could be read from it.
	Damaged bool
	// Labels, if the caller sets them, go with the runs that are added from their records.
	Labels Labels
	lines  []byte
}

// A Summary is the first line of a [History].
type Summary struct {
	Format      int       `json:"format"`
	First       time.Time `json:"first,omitzero"`
	Runs        int       `json:"runs"`
	FailsInARow int       `json:"failures_in_a_row"`
	// ReaderFails is how many of FailsInARow are readers. A reader's success ends only those.
	ReaderFails int `json:"failed_readers,omitempty"`
	// Failures starts again from FailsInARow if the stored summary lacks it.
	Failures    int       `json:"failures,omitempty"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	LastFailure time.Time `json:"last_failure,omitzero"`

	ExpectEvery time.Duration `json:"expect_every_ns,omitempty"`
	AlertAfter  time.Duration `json:"alert_after_ns,omitempty"`
	// WriterExpects is true if a writer's line says when a success is due. No reader sets LastSuccess then.
	WriterExpects bool `json:"writer_expects,omitempty"`

	// Registered is true if First is the time of --register, and not that of a run.
	Registered bool `json:"registered,omitempty"`
	// Errors are those of the last run that has failed, until one succeeds.
	Errors Errors `json:"errors,omitzero"`

	// SlotsGiven is true if the last run in slot 1 had --slots.
	SlotsGiven bool `json:"slots_given,omitempty"`

	// Counted has, for each slot, the last runs with a record that the figures include.
	Counted []CountedRuns `json:"counted,omitempty"`
	// Attempts are the runs that were started in the latest window of --once-per.
	Attempts []Entry `json:"attempts,omitempty"`
	extensible
}

// Errors is the end of a run's stderr.
type Errors struct {
	Run  backends.RunID `json:"run"`
	Text string         `json:"text"`
	// Shared is true if the run was a reader.
	Shared bool `json:"shared,omitempty"`
	extensible
}

// CountedRuns has a few, newest first, because a reader may have a record that later runs have replaced since.
type CountedRuns struct {
	Slot int              `json:"slot"`
	Runs []backends.RunID `json:"runs"`
	// Exit is the newest one's, in full. The table of records keeps only 16 bits, and Windows has 32.
	Exit int `json:"exit,omitempty"`
	// For is set if the newest is a guest's. It is the name of the guest's job.
	For string `json:"for,omitempty"`
	extensible
}

// Newest returns nothing if no run of the slot was counted.
func (c CountedRuns) Newest() backends.RunID {
	if len(c.Runs) == 0 {
		return ""
	}
	return c.Runs[0]
}

// DecodeHistory also takes just the first line.
func DecodeHistory(text []byte) (History, error) {
	summary, damaged, err := decode(text, func(s Summary) int { return s.Format })
	h := History{Summary: summary, Damaged: damaged}
	if err == nil && !damaged {
		_, h.lines, _ = bytes.Cut(text, []byte("\n"))
	}
	h.Failures = max(h.Failures, h.FailsInARow)
	return h, err
}

// Encode drops the oldest runs, and lines that are damaged or do not fit. It copies the others as they are.
func (h *History) Encode() ([]byte, error) {
	h.Format = format
	text, err := jsonLine(h.Summary)
	text = slices.Grow(text, len(h.lines))
	kept := 0
	for line := range bytes.Lines(h.lines) {
		whole := bytes.HasPrefix(line, []byte("{")) && bytes.HasSuffix(line, []byte("}\n"))
		fits := len(text)+len(line) <= backends.MaxNoteBytes
		if whole && fits && kept < KeptRuns {
			text = append(text, line...)
			kept++
		}
	}
	return text, err
}

// Entries lists the runs, newest first. It leaves out lines that are damaged.
func (h *History) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for line := range bytes.Lines(h.lines) {
			var e Entry
			if json.Unmarshal(line, &e) != nil || e.Run == "" {
				continue
			}
			if !yield(e) {
				return
			}
		}
	}
}

// PastRuns is Entries as runs of the named lock.
func (h *History) PastRuns(name string) (runs []PastRun) {
	for e := range h.Entries() {
		runs = append(runs, e.PastRun(name))
	}
	return runs
}

// CountedIn returns the last runs of a slot that the figures include.
func (h *History) CountedIn(slot int) CountedRuns {
	return first(h.Counted, func(c CountedRuns) bool { return c.Slot == slot })
}

// MarkCounted keeps a record's run from being added again by [History.AddMissing].
func (h *History) MarkCounted(r backends.Record) {
	runs := append([]backends.RunID{r.Run}, h.CountedIn(r.Slot).Runs...)
	counted := CountedRuns{Slot: r.Slot, Runs: runs[:min(len(runs), keptCounted)], Exit: r.Exit}
	h.Counted = slices.DeleteFunc(h.Counted, func(c CountedRuns) bool { return c.Slot == r.Slot })
	h.Counted = append(h.Counted, counted)
}

// MarkGuest keeps the record of a guest out of the figures and the list. Its run counts for another name.
func (h *History) MarkGuest(r backends.Record, job string) {
	h.MarkCounted(r)
	h.Counted[len(h.Counted)-1].For = job
}

// GuestOf returns the name of the job whose guest has written a record, or nothing if that is no guest's.
func (h *History) GuestOf(r backends.Record) string {
	if counted := h.CountedIn(r.Slot); counted.Newest() == r.Run {
		return counted.For
	}
	return ""
}

// HasSlots reports whether a run has had a slot other than the first, as a writer or a reader.
func (h *History) HasSlots() bool { return h.HasFurtherSlots(false) || h.HasFurtherSlots(true) }

// HasFurtherSlots is HasSlots for only readers, or only writers.
func (h *History) HasFurtherSlots(ofReaders bool) bool {
	return slices.ContainsFunc(h.Counted, func(c CountedRuns) bool {
		return c.Slot > 1 && ofReaders == (c.Slot >= backends.FirstReader)
	})
}

// SeenIn makes HasFurtherSlots true as soon as such a run starts, since it may crash. It takes the run's --slots.
func (h *History) SeenIn(key backends.Key, slots int) (changed bool) {
	switch {
	case key.Slot == 1:
		changed, h.SlotsGiven = h.SlotsGiven != (slots > 1), slots > 1
	case !h.HasFurtherSlots(key.IsReader()):
		changed, h.Counted = true, append(h.Counted, CountedRuns{Slot: key.Slot, Runs: []backends.RunID{}})
	}
	return changed
}

// SeenAt notes the first time at which the job was seen.
func (h *History) SeenAt(t time.Time) {
	if h.First.IsZero() {
		h.First = t.UTC()
	}
}

// Register makes a job known before its first run. If that is still to come, the job's first expectation counts from now.
func (h *History) Register(now time.Time, firstExpectation bool) (changed bool) {
	if !h.First.IsZero() && (h.Runs > 0 || !firstExpectation) {
		return false
	}
	h.First, h.Registered = now.UTC(), true
	return true
}

// KeepErrors takes a run that has ended, and the end of its stderr. A run that was replaced has not failed.
func (h *History) KeepErrors(e Entry, text string) {
	switch {
	case e.Reason == backends.ByReplace:
	case e.Succeeded() || strings.TrimSpace(text) == "":
		h.dropErrors(e)
	default:
		h.Errors = Errors{Run: e.Run, Text: text, Shared: e.IsReader()}
	}
}

// dropErrors leaves those of a writer, if the run is a reader.
func (h *History) dropErrors(e Entry) {
	if h.Errors.Shared || !e.IsReader() {
		h.Errors = Errors{}
	}
}

// AddAttempt lists a start of --once-per, and drops those of other windows.
func (h *History) AddAttempt(attempt Entry, inWindow func(Entry) bool) {
	h.DropAttempt(attempt.Run)
	h.Attempts = slices.DeleteFunc(h.Attempts, func(e Entry) bool { return !inWindow(e) })
	h.Attempts = append(h.Attempts, attempt)
	h.Attempts = h.Attempts[max(0, len(h.Attempts)-KeptAttempts):]
}

// DropAttempt is for a run whose job did not start after all.
func (h *History) DropAttempt(run backends.RunID) {
	h.Attempts = slices.DeleteFunc(h.Attempts, func(e Entry) bool { return e.Run == run })
}
