package health

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"runlock/backends"
	"runlock/guard/notes"
)

// tooOftenReplaced is how many runs in a row --replace may end before the job counts as one that never finishes.
const tooOftenReplaced = 10

var errDamagedHistory = errors.New("its history is damaged, and any expectation is lost with it; " +
	"run the job with its usual line")

// setHistory takes the first line of the history, or all of it.
func (r *Report) setHistory(note backends.Note, req Request) error {
	h, err := notes.DecodeHistory(note.Text)
	if h.Damaged || r.isCutShort(note) {
		err = errDamagedHistory
	}
	h.Labels = r.labels
	running := r.addRecords(&h)
	r.showGuests(&h)
	r.Runs = h.Runs + len(running)
	r.Failures, r.FailuresInARow = h.Failures, h.FailsInARow
	r.First, r.LastSuccess, r.LastFailure = h.First, h.LastSuccess, h.LastFailure
	r.AlertAfter = req.Expected.AlertAfter.Or(h.AlertAfter)
	// A schedule removes the stored period. If both are there, the period was stored later.
	if h.ExpectEvery > 0 && req.Expected.Schedule == nil {
		r.ExpectAt, r.nextFiring = notes.Schedule{}, nil
	}
	if r.ExpectAt.At == "" {
		r.ExpectEvery = req.Expected.Every.Or(h.ExpectEvery)
	}
	r.registered = h.Registered
	r.setFailureRow(&h)
	if r.ownFailure != nil && r.ownFailure.Run == h.Errors.Run {
		r.Errors = h.Errors.Text
	}
	if req.WithLastRun {
		r.setLastRun(&h)
	}
	if req.WithHistory {
		slices.SortFunc(running, func(a, b notes.PastRun) int { return b.Started.Compare(a.Started) })
		r.History = slices.Concat(running, h.PastRuns(r.Name))
		r.History = r.History[:min(len(r.History), notes.KeptRuns)]
	}
	return cmp.Or(note.Err, err)
}

// isCutShort reports whether the history is empty although a run has ended and left.
func (r *Report) isCutShort(note backends.Note) bool {
	if !note.Exists || len(bytes.TrimSpace(note.Text)) > 0 {
		return false
	}
	return slices.ContainsFunc(r.Slots, func(s backends.LockStatus) bool {
		return !s.Held && s.Record != nil && !s.Record.Ended.IsZero()
	})
}

// addRecords adds the runs of the records that the history lacks, and returns those that are still running.
func (r *Report) addRecords(h *notes.History) (running []notes.PastRun) {
	var crashed []backends.Record
	for _, s := range r.Slots {
		if s.Record == nil {
			continue
		}
		counted := h.CountedIn(s.Slot)
		ended := !s.Record.Ended.IsZero()
		switch {
		case ended && counted.Newest() == s.Record.Run:
			s.Record.Exit = counted.Exit
		case ended:
			h.AddMissing(*s.Record)
		case s.Recorded && !slices.Contains(counted.Runs, s.Record.Run):
			running = append(running, notes.PastRun{Record: *s.Record, Running: true, Label: s.Label})
			h.SeenAt(s.Record.Started)
		default:
			crashed = append(crashed, *s.Record)
		}
	}
	for _, record := range crashed { // last, so that no success hides them
		h.AddMissing(record)
	}
	return running
}

// setFailureRow tells apart the runs since the last success. One that --replace has ended is no failure of the job.
func (r *Report) setFailureRow(h *notes.History) {
	r.replaced, r.ownFailure, r.LastFailed = 0, nil, nil
	if h.FailsInARow == 0 {
		return
	}
	readers := h.ReaderFails
	for e := range h.Entries() {
		mended := e.IsReader() && readers == 0
		if e.Succeeded() || mended {
			continue
		}
		if e.IsReader() {
			readers--
		}
		run := e.PastRun(r.Name)
		r.LastFailed = cmp.Or(r.LastFailed, &run)
		if e.Reason != backends.ByReplace {
			r.ownFailure = &run
			return
		}
		r.replaced++
		if r.replaced == h.FailsInARow {
			return
		}
	}
	if r.replaced == notes.KeptRuns {
		r.replaced = h.FailsInARow // the rest is no longer listed
	}
}

// setLastRun goes by the record if that is enough, which spares most locks the reading of their whole history.
func (r *Report) setLastRun(h *notes.History) {
	if s := r.Slots[0]; len(r.Slots) == 1 && s.Record != nil && !s.Record.Ended.IsZero() {
		r.LastRun = &notes.PastRun{Record: *s.Record}
	}
	for e := range h.Entries() {
		r.LastRun = new(e.PastRun(r.Name))
		break
	}
}
