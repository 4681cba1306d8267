package contract

import (
	"cmp"
	"slices"
	"time"

	"runlock/backends"
)

// oneRead requires that one call gives the leases, the record and the notes, and that a note can be amended
// from what it gave.
func oneRead(t trial) {
	var saved backends.Record
	for _, key := range []backends.Key{t.otherName(), t.secondSlot(), t.key} {
		holder := t.a.forKey(key)
		_, release := t.take(holder)
		saved = t.record(holder)
		release()
	}
	history := backends.NoteKey{Name: t.key.Name, Kind: backends.HistoryNote}
	add := func(p party, line string, seen backends.Note) {
		t.Helper()
		change := func(text []byte) ([]byte, error) { return append([]byte(line), text...), nil }
		t.expect("writing", p.Amend(t.Context(), backends.Amendment{Key: history, Change: change, Seen: seen}), nil)
	}
	add(t.a, "first\n", backends.Note{})

	t.take(t.b)
	leaser, hasLeases := t.b.Backend.(backends.Leaser)
	if is[backends.Sessions](t.b.Backend) {
		lease := backends.Lease{Claim: t.b.claim, Fence: 7, Term: time.Hour}
		t.expect("leasing", leaser.PutLease(t.Context(), lease, backends.Lease{}), nil)
	}
	keys := []backends.NoteKey{{Name: t.key.Name, Kind: backends.PauseNote}, history}
	state, err := t.b.Read(t.Context(), backends.Query{Key: t.key, Leases: hasLeases, Record: true, Notes: keys})
	t.expect("reading", cmp.Or(err, state.RecordErr), nil)
	isOwn := func(l backends.Lease) bool { return l.Claim == t.b.claim && l.Left > 0 }
	if state.Record != saved || slices.ContainsFunc(state.Leases, isOwn) != hasLeases {
		t.Errorf("the record is %+v, and the leases are %+v", state.Record, state.Leases)
	}
	if state.Notes[0].Exists || string(state.Notes[1].Text) != "first\n" {
		t.Errorf("the notes are %+v", state.Notes)
	}
	own := backends.Record{Claim: t.b.claim, Process: saved.Process}
	t.expect("saving after that read", t.b.Save(t.Context(), own, false), nil)

	add(t.a, "second\n", state.Notes[1])
	add(t.b, "third\n", state.Notes[1]) // which is out of date now
	brief, err := t.b.Read(t.Context(), backends.Query{Notes: keys, Brief: true})
	t.expect("reading the first line", err, nil)
	add(t.b, "fourth\n", brief.Notes[1])
	if got := string(t.readNote(history).Text); got != "fourth\nthird\nsecond\nfirst\n" {
		t.Errorf("the note has %q", got)
	}
}
