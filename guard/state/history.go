package state

import (
	"cmp"
	"context"
	"time"

	"runlock/backends"
	"runlock/guard/inspect"
	"runlock/guard/notes"
	"runlock/guard/system"
)

// tidyingSlots is how many of the first slots, which are used most, have their runs look at the others.
// If the runs of all 256 did, their looks would keep a server from storing their ends.
const tidyingSlots = 4

func (s *Store) noteKey(kind backends.NoteKind) backends.NoteKey {
	return backends.NoteKey{Name: s.Name, Kind: kind}
}

func (s *Store) amendWithin(ctx context.Context, limit time.Duration, amendment backends.Amendment) error {
	return system.BoundedDo(ctx, s.m, limit, func(ctx context.Context) error { return s.amend(ctx, amendment) })
}

// readSummary returns the first line of the history.
func (s *Store) readSummary(ctx context.Context) backends.Note {
	return s.readNotes(ctx, system.AnswerTime, s.noteKey(backends.HistoryNote))[0]
}

func decodeHistory(note backends.Note) (notes.History, error) {
	history, err := notes.DecodeHistory(note.Text)
	return history, cmp.Or(note.Err, err)
}

// amendHistory writes only if change reports that it has changed something. It returns the history as it is then.
// The call may be left behind, so change must not touch what the caller goes on to use.
func (s *Store) amendHistory(
	ctx context.Context, limit time.Duration, amendment backends.Amendment, change func(*notes.History) bool,
) (notes.History, error) {
	if !s.keepsNotes() {
		return notes.History{}, nil
	}
	return system.Bounded(ctx, s.m, limit, func(ctx context.Context) (history notes.History, _ error) {
		amendment.Key = s.noteKey(backends.HistoryNote)
		amendment.Change = func(text []byte) (_ []byte, err error) {
			history, err = notes.DecodeHistory(text)
			if err != nil || !change(&history) {
				return text, err
			}
			return history.Encode()
		}
		err := s.amend(ctx, amendment)
		return history, err
	})
}

// amendHistory starts from the history of the snapshot, the first time.
func (o *Owner) amendHistory(
	ctx context.Context, limit time.Duration, durable bool, change func(*notes.History) bool,
) (notes.History, error) {
	amendment := backends.Amendment{Durable: durable, Seen: o.unchangedHistory}
	o.unchangedHistory = backends.Note{}
	return o.store.amendHistory(ctx, limit, amendment, change)
}

// noteStart must come before the run overwrites the last record, or the history may lack that run.
// A run with --once-per is noted as an attempt.
func (o *Owner) noteStart(ctx context.Context, limit time.Duration) error {
	o.phase, o.mustNoteAgain = max(o.phase, startNoted), false
	last, own, oncePer := o.last, o.record, o.store.OncePer
	// A run that notes its start again must not drop the attempts of a later window.
	isAttempt := oncePer.Applies() && (o.phase < recordSent || oncePer.contains(own.Window))
	var labels notes.Labels
	change := func(h *notes.History) bool {
		h.Labels = labels
		added := last.Run != own.Run && h.AddMissing(last)
		expected := h.Expect(o.store.Expected, own.Started)
		newSlot := h.SeenIn(own.Key, o.store.Slots)
		newGuest := o.store.For != "" && h.GuestOf(own) == ""
		if newGuest {
			h.MarkGuest(own, o.store.For)
		}
		if isAttempt {
			attempt := notes.EntryOf(own, "")
			attempt.Label = o.store.Label
			attempt.Attempt = notes.Attempt{
				Window:    oncePer.invoked.UTC(),
				WindowEnd: WindowEnd(oncePer.length, oncePer.invoked).UTC(),
				Period:    oncePer.length,
				Dir:       o.store.Dir,
			}
			h.AddAttempt(attempt, oncePer.shares)
		}
		return added || expected || newSlot || newGuest || isAttempt
	}
	// Mostly there is nothing to change, and the first line tells that. A run that notes its start
	// again cannot go by that line: a failover may have set the history back since it was read.
	if history, err := decodeHistory(o.summary); err == nil && o.phase < recordSent {
		changed := change(&history)
		o.predecessor = history.CountedIn(own.Slot).Newest()
		if !changed {
			return nil
		}
	}
	if last.Run != "" && last.Ended.IsZero() { // a run that has crashed could not list its own label
		labels = o.store.Labels(ctx)
	}
	history, err := o.amendHistory(ctx, limit, oncePer.Applies(), change)
	o.store.tellHistoryFailed(err)
	if err == nil {
		o.predecessor = history.CountedIn(own.Slot).Newest()
	}
	return err
}

// noteEnd needs no lock, so a run that has lost its own can tell why it ended.
func (o *Owner) noteEnd(ending Ending, jobStarted bool) {
	if o.store.For != "" {
		return
	}
	ctx := context.Background()
	own, predecessor := o.record, o.predecessor
	leftBehind := o.leftInOtherSlots(ctx)
	var labels notes.Labels
	if len(leftBehind) > 0 {
		labels = o.store.Labels(ctx)
	}
	entry := notes.EntryOf(own, ending.Stopped)
	if ending.Stopped == backends.ByStop {
		entry.StoppedBy = o.store.Inbox.StoppedBy()
	}
	entry.Label = o.store.Label
	change := func(h *notes.History) bool {
		h.Labels = labels
		for _, other := range leftBehind {
			h.AddMissing(other)
		}
		h.DropTimesAfter(o.m.Wall().Add(ClockSkew))
		if h.CountedIn(own.Slot).Newest() == predecessor { // else a successor has been here
			h.MarkCounted(own)
		}
		h.Expect(o.store.Expected, own.Started)
		h.Add(entry)
		h.KeepErrors(entry, ending.Errors)
		if !jobStarted {
			h.DropAttempt(own.Run)
		}
		return true
	}
	err := o.store.whileContended(ctx, func() error {
		_, err := o.amendHistory(ctx, system.StoreTime, false, change)
		return err
	})
	o.store.tellHistoryFailed(err)
}

// leftInOtherSlots is for a run that has succeeded. It returns the records that a reader would count as later
// than that success, if the history lacks them: those of a crash, and those with an end in the future.
// If nobody used their slot again, they would stay so.
func (o *Owner) leftInOtherSlots(ctx context.Context) (left []backends.Record) {
	if o.record.Exit != 0 || o.record.Number() > tidyingSlots || !o.store.keepsNotes() || !o.mayHaveSlots() {
		return nil
	}
	ctx, cancel := o.m.WithTimeout(ctx, system.StoreTime)
	defer cancel()
	seen, _ := inspect.Confirmed(ctx, o.m, o.store.backend, o.store.Name) // else the next success does it
	future := o.m.Wall().Add(ClockSkew)
	for _, s := range seen {
		if s.Slot == o.record.Slot || s.Held || s.Record == nil {
			continue
		}
		if s.Crashed() || s.Record.Ended.After(future) {
			left = append(left, *s.Record)
		}
	}
	return left
}

// mayHaveSlots spares the run of a plain lock the look at other slots.
func (o *Owner) mayHaveSlots() bool {
	history, _ := decodeHistory(o.summary)
	readerMayHaveCrashed := o.store.Shared || (history.HasFurtherSlots(true) && !o.readersHaveEnded)
	return o.store.Slots > 1 || history.HasFurtherSlots(false) || readerMayHaveCrashed
}

// HasSlotsGiven reports whether the last run in slot 1 is known to have had --slots.
func (s *Store) HasSlotsGiven(ctx context.Context) bool {
	history, _ := decodeHistory(s.readSummary(ctx))
	return history.SlotsGiven
}
