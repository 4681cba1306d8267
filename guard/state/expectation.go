package state

import (
	"cmp"
	"context"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/system"
)

// expectAfterSkip stores the expectation, since a job that has only ever skipped is the one that a
// monitor must know of.
func (s *Store) expectAfterSkip(ctx context.Context, now time.Time) {
	if !s.Expected.Given() {
		return
	}
	read := s.readNotes(ctx, system.StoreTime, s.noteKey(backends.HistoryNote), s.noteKey(backends.ScheduleNote))
	s.tellHistoryFailed(s.expect(ctx, read[0], read[1]))
	change := func(h *notes.History) bool { return h.Expect(s.Expected, now) }
	history, err := decodeHistory(read[0])
	if err != nil || change(&history) {
		_, err = s.amendHistory(ctx, system.StoreTime, backends.Amendment{}, change)
		s.tellHistoryFailed(err)
	}
}

// expect stores what the history has no room for: the schedule, and that the lock is to be listed.
func (s *Store) expect(ctx context.Context, summary, schedule backends.Note) error {
	var listErr, scheduleErr error
	if lister, ok := s.backend.(backends.Lister); ok && s.hasExpectation(summary) {
		listErr = system.BoundedDo(ctx, s.m, system.StoreTime, func(ctx context.Context) error {
			return lister.List(ctx, s.Name)
		})
	}
	if s.keepsNotes() && s.changesSchedule(schedule) {
		key := s.noteKey(backends.ScheduleNote)
		amendment := backends.Amendment{Key: key, Change: s.Expected.Schedule.Replace, Durable: true}
		scheduleErr = s.amendWithin(ctx, system.StoreTime, amendment)
	}
	return cmp.Or(listErr, scheduleErr)
}

// CountsSuccess reports whether a success of the run uses up a window, or meets an expectation.
func (s *Store) CountsSuccess(snapshot Snapshot) bool {
	history, _ := decodeHistory(summaryOf(snapshot.history))
	stored, _ := notes.DecodeSchedule(snapshot.schedule)
	schedule := cmp.Or(s.Expected.Schedule, &stored)
	return s.OncePer.Applies() || s.Expected.Every.Or(history.ExpectEvery) > 0 || schedule.At != ""
}

// hasExpectation also counts one that is only stored, whose lock may not be listed yet.
func (s *Store) hasExpectation(summary backends.Note) bool {
	stored, _ := decodeHistory(summary)
	return s.Expected.Any() || stored.ExpectEvery > 0 || stored.AlertAfter > 0
}

func (s *Store) changesSchedule(note backends.Note) bool {
	if s.Expected.Schedule == nil {
		return false
	}
	if note.Err != nil {
		return s.Expected.HasSchedule() // a later run can remove one, if there is one
	}
	stored, err := notes.DecodeSchedule(note)
	return err != nil || stored != *s.Expected.Schedule
}

// Register stores the expectation, and makes the lock known. Unlike a run, it fails if it cannot.
func (s *Store) Register(ctx context.Context) error {
	if noStore := s.backend.Terms().NoStore; noStore != nil {
		return noStore
	}
	read := s.readNotes(ctx, system.AnswerTime, s.noteKey(backends.HistoryNote), s.noteKey(backends.ScheduleNote))
	now := s.m.Wall()
	schedule, _ := notes.DecodeSchedule(read[1])
	change := func(h *notes.History) bool {
		hadExpectation := h.ExpectEvery > 0 || schedule.At != ""
		isNew := h.Register(now, s.Expected.OfSuccess() && !hadExpectation)
		return h.Expect(s.Expected, now) || isNew
	}
	if _, err := s.amendHistory(ctx, system.AnswerTime, backends.Amendment{Durable: true}, change); err != nil {
		return err
	}
	return s.expect(ctx, read[0], read[1])
}
