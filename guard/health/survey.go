package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/inspect"
	"runlock/guard/notes"
	"runlock/guard/queue"
	"runlock/guard/system"
	"runlock/internal/limit"
	"runlock/internal/schedule"
	"runlock/internal/zone"
)

// historiesPerRead is how many whole histories are read at once.
const historiesPerRead = 200

// A Request says what to report on.
type Request struct {
	Name        string // empty for every known name
	WithHistory bool
	WithLastRun bool
	// Expected stands in for what is stored.
	Expected notes.Expectation
}

// A noteSet has the notes that were read. Any other is empty.
type noteSet map[backends.NoteKey]backends.Note

func (n noteSet) of(name string, kind backends.NoteKind) backends.Note {
	return n[backends.NoteKey{Name: name, Kind: kind}]
}

// Survey returns a report on each name, in order.
func Survey(ctx context.Context, m system.Machine, backend backends.Backend, req Request) ([]Report, error) {
	seen, err := inspect.Confirmed(ctx, m, backend, req.Name)
	if err != nil {
		return nil, err
	}
	reports := groupByName(seen)
	if req.Name != "" && len(reports) == 0 {
		unused := inspect.Unused(backends.Key{Name: req.Name, Slot: 1})
		reports = []Report{{Name: req.Name, Slots: []backends.LockStatus{unused}}}
	}
	// The notes are read after the records, so they are never the older of the two.
	var read noteSet
	err = backend.Terms().NoStore
	if err == nil && len(reports) > 0 {
		read, err = fetch(ctx, m, backend, noteKeys(reports), true)
	}
	for i := range reports {
		if err == nil {
			reports[i].addWaitersAndLabels(m, read)
		}
		reports[i].addNotes(read, req, m.Wall())
		reports[i].Err = cmp.Or(err, reports[i].Err)
	}
	if err == nil {
		addRuns(ctx, m, backend, reports, req)
	}
	now := m.Wall()
	for i := range reports {
		reports[i].at, reports[i].named = now, req.Name != ""
		reports[i].dropIdleReaders()
	}
	return reports, nil
}

func groupByName(seen []backends.LockStatus) (reports []Report) {
	for _, s := range seen {
		if len(reports) == 0 || reports[len(reports)-1].Name != s.Name {
			reports = append(reports, Report{Name: s.Name, Known: true})
		}
		last := &reports[len(reports)-1]
		last.Slots = append(last.Slots, s)
	}
	return reports
}

// noteKeys returns all notes that bear on the reports.
func noteKeys(reports []Report) []backends.NoteKey {
	keys := []backends.NoteKey{{Kind: backends.PauseNote}}
	for _, r := range reports {
		for _, kind := range backends.NoteKinds() {
			keys = append(keys, backends.NoteKey{Name: r.Name, Kind: kind})
		}
	}
	return keys
}

// addRuns reads the whole history of the locks that need more than its first line, a batch at a time to
// save memory.
func addRuns(ctx context.Context, m system.Machine, backend backends.Backend, reports []Report, req Request) {
	var needy []*Report
	for i, r := range reports {
		lacksLastRun := req.WithLastRun && r.LastRun == nil
		if req.WithHistory || lacksLastRun || r.FailuresInARow > 0 || len(r.leftByGuests) > 0 {
			needy = append(needy, &reports[i])
		}
	}
	var err error
	for batch := range slices.Chunk(needy, historiesPerRead) {
		var keys []backends.NoteKey
		for _, r := range batch {
			keys = append(keys, backends.NoteKey{Name: r.Name, Kind: backends.HistoryNote})
		}
		var read noteSet
		if err == nil { // a store that has failed once is not waited for again
			read, err = fetch(ctx, m, backend, keys, false)
		}
		for _, r := range batch {
			if err == nil {
				r.Err = cmp.Or(r.Err, r.setHistory(read.of(r.Name, backends.HistoryNote), req))
			}
			r.Err = cmp.Or(r.Err, err)
		}
	}
}

func fetch(
	ctx context.Context, m system.Machine, backend backends.Backend, keys []backends.NoteKey, brief bool,
) (noteSet, error) {
	return system.Bounded(ctx, m, inspect.ListTime, func(ctx context.Context) (noteSet, error) {
		state, err := backend.Read(ctx, backends.Query{Notes: keys, Brief: brief})
		if err != nil {
			return nil, err
		}
		read := make(noteSet, len(keys))
		for i, note := range state.Notes {
			read[keys[i]] = note
		}
		return read, nil
	})
}

// addWaitersAndLabels leaves out what it cannot read. No verdict depends on that, so it is no doubt.
func (r *Report) addWaitersAndLabels(m system.Machine, read noteSet) {
	r.labels, _ = notes.DecodeLabels(read.of(r.Name, backends.LabelsNote).Text)
	r.labels.Show(r.Slots)
	stored, err := notes.DecodeQueue(read.of(r.Name, backends.QueueNote))
	if err != nil {
		return
	}
	r.Waiting = []notes.Waiter{}
	for _, p := range stored.Places {
		hasLock := slices.ContainsFunc(r.Slots, func(s backends.LockStatus) bool {
			return s.Held && s.Holder() == p.Run
		})
		if !hasLock && queue.Alive(m, p) {
			r.Waiting = append(r.Waiting, p.Waiter)
			r.Known = true
		}
	}
}

func (r *Report) addNotes(read noteSet, req Request, now time.Time) {
	history, skipsNote := read.of(r.Name, backends.HistoryNote), read.of(r.Name, backends.SkipsNote)
	expectAt, pauses := read.of(r.Name, backends.ScheduleNote), read.of(r.Name, backends.PauseNote)
	r.Known = r.Known || len(history.Text)+len(expectAt.Text)+len(skipsNote.Text)+len(pauses.Text) > 0
	scheduleErr := r.setSchedule(expectAt, req.Expected.Schedule)
	historyErr := r.setHistory(history, req)

	skips, skipsErr := notes.DecodeSkips(skipsNote.Text)
	r.Skips = skips.Count
	skips.SetAges(r.Slots, now)

	ownErr := r.addPauses(r.Name, pauses, now)
	allErr := r.addPauses("", read.of("", backends.PauseNote), now)

	r.Err = cmp.Or(historyErr, scheduleErr, skipsNote.Err, skipsErr, ownErr, allErr)
}

// setSchedule takes the given schedule in place of the stored one, if there is one.
func (r *Report) setSchedule(note backends.Note, given *notes.Schedule) (err error) {
	if given != nil {
		r.ExpectAt = *given
	} else {
		r.ExpectAt, err = notes.DecodeSchedule(note)
	}
	if r.ExpectAt.At == "" {
		return err
	}
	firings, parseErr := schedule.Parse(r.ExpectAt.At)
	location, zoneErr := zone.Load(r.ExpectAt.Zone)
	if parseErr != nil || zoneErr != nil {
		return fmt.Errorf("its schedule %q in the zone %q cannot be read; "+
			"upgrade runlock, or run the job once with --expect-at",
			limit.Shorten(r.ExpectAt.At), limit.Shorten(r.ExpectAt.Zone))
	}
	r.nextFiring = func(after time.Time) time.Time { return firings.Next(after.In(location)) }
	return nil
}

func (r *Report) addPauses(name string, note backends.Note, now time.Time) error {
	pauses, err := notes.DecodePauses(name, note, now)
	r.Pauses = append(r.Pauses, pauses.Current...)
	r.pausedFor = append(r.pausedFor, pauses.Ended...)
	for _, p := range pauses.Current {
		if p.Host == "" && !p.Since.IsZero() {
			r.pausedFor = append(r.pausedFor, notes.Span{Since: p.Since, Until: p.Until})
		}
	}
	switch {
	case pauses.Damaged && name == "":
		return errors.New("the stored pauses of all locks are damaged, so runs ignore them; " +
			"use runlock --resume --all")
	case pauses.Damaged:
		return errors.New("its stored pauses are damaged, so runs ignore them; use runlock --resume")
	}
	return err
}
