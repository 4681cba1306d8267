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
	// Expected stands in for what is stored.
	Expected notes.Expectation
}

// lockNotes are all notes that bear on one name.
type lockNotes struct{ history, skips, pauses, schedule, queue, labels, backendPauses backends.Note }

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
	read := make([]lockNotes, len(reports))
	err = backend.Terms().NoStore
	if err == nil && len(reports) > 0 {
		err = readFirstLines(ctx, m, backend, reports, read)
	}
	for i := range reports {
		if err == nil {
			reports[i].addWaitersAndLabels(m, read[i])
		}
		reports[i].addNotes(read[i], req, m.Wall())
		reports[i].Err = cmp.Or(err, reports[i].Err)
	}
	if err == nil {
		addRuns(ctx, m, backend, reports, req)
	}
	now := m.Wall()
	for i := range reports {
		reports[i].at, reports[i].named = now, req.Name != ""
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

// readFirstLines fills in the notes of each report.
func readFirstLines(
	ctx context.Context, m system.Machine, backend backends.Backend, reports []Report, into []lockNotes,
) error {
	kinds := []backends.NoteKind{
		backends.HistoryNote, backends.SkipsNote, backends.PauseNote,
		backends.ScheduleNote, backends.QueueNote, backends.LabelsNote,
	}
	keys := []backends.NoteKey{{Kind: backends.PauseNote}}
	for _, r := range reports {
		for _, kind := range kinds {
			keys = append(keys, backends.NoteKey{Name: r.Name, Kind: kind})
		}
	}
	read, err := fetch(ctx, m, backend, keys, true)
	if err != nil {
		return err
	}
	for i := range into {
		own := read[1+len(kinds)*i:]
		into[i] = lockNotes{
			history: own[0], skips: own[1], pauses: own[2],
			schedule: own[3], queue: own[4], labels: own[5],
			backendPauses: read[0],
		}
	}
	return nil
}

// addRuns reads the whole history of the locks that need more than its first line, a batch at a time to
// save memory.
func addRuns(ctx context.Context, m system.Machine, backend backends.Backend, reports []Report, req Request) {
	var needy []*Report
	for i, r := range reports {
		if req.WithHistory || r.FailuresInARow > 0 {
			needy = append(needy, &reports[i])
		}
	}
	var err error
	for batch := range slices.Chunk(needy, historiesPerRead) {
		var keys []backends.NoteKey
		for _, r := range batch {
			keys = append(keys, backends.NoteKey{Name: r.Name, Kind: backends.HistoryNote})
		}
		var read []backends.Note
		if err == nil { // a store that has failed once is not waited for again
			read, err = fetch(ctx, m, backend, keys, false)
		}
		for i, r := range batch {
			historyErr := err
			if err == nil {
				historyErr = r.setHistory(read[i], req)
			}
			r.Err = cmp.Or(r.Err, historyErr)
		}
	}
}

func fetch(
	ctx context.Context, m system.Machine, backend backends.Backend, keys []backends.NoteKey, brief bool,
) ([]backends.Note, error) {
	return system.Bounded(ctx, m, inspect.ListTime, func(ctx context.Context) ([]backends.Note, error) {
		state, err := backend.Read(ctx, backends.Query{Notes: keys, Brief: brief})
		return state.Notes, err
	})
}

// addWaitersAndLabels leaves out what it cannot read. No verdict depends on that, so it is no doubt.
func (r *Report) addWaitersAndLabels(m system.Machine, read lockNotes) {
	r.labels, _ = notes.DecodeLabels(read.labels.Text)
	r.labels.Show(r.Slots)
	stored, err := notes.DecodeQueue(read.queue)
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

func (r *Report) addNotes(read lockNotes, req Request, now time.Time) {
	if len(read.history.Text)+len(read.schedule.Text)+len(read.skips.Text)+len(read.pauses.Text) > 0 {
		r.Known = true
	}
	scheduleErr := r.setSchedule(read.schedule, req.Expected.Schedule)
	historyErr := r.setHistory(read.history, req)

	skips, skipsErr := notes.DecodeSkips(read.skips.Text)
	r.Skips = skips.Count
	skips.SetAges(r.Slots, now)

	ownErr := r.addPauses(r.Name, read.pauses, now)
	allErr := r.addPauses("", read.backendPauses, now)

	r.Err = cmp.Or(historyErr, scheduleErr, read.skips.Err, skipsErr, ownErr, allErr)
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
