package contract

import (
	"bytes"
	"slices"

	"runlock/backends"
)

func erasing(t trial) {
	for _, key := range []backends.Key{t.key, t.secondSlot(), t.otherName()} {
		holder := t.a.forKey(key)
		_, release := t.take(holder)
		t.record(holder)
		release()
	}
	t.writeNotes(t.key.Name)
	t.writeNotes(t.otherName().Name)

	t.erase(t.secondSlot())
	t.expectListed(t.secondSlot(), false)
	t.expectListed(t.key, true)
	t.expectNotes(t.key.Name, true)

	t.erase(t.key)
	t.expectListed(t.key, false)
	t.expectNotes(t.key.Name, false)
	t.expectListed(t.otherName(), true)
	t.expectNotes(t.otherName().Name, true)

	t.take(t.b)
	_, err := t.b.load(t.Context(), t.key)
	t.expect("loading an erased record", err, backends.ErrNoRecord)
}

func (t trial) erase(key backends.Key) {
	t.Helper()
	holder := t.a.forKey(key)
	_, release := t.take(holder)
	defer release()
	t.expect("erasing", holder.Erase(t.Context(), holder.claim), nil)
	_, err := t.b.tryLock(t.Context(), t.b.forKey(key).claim)
	t.expect("taking a lock that is erased but not released", err, backends.ErrBusy)
}

// expectListed requires that a lock is listed with its record, or not at all.
func (t trial) expectListed(key backends.Key, want bool) {
	t.Helper()
	all, err := t.b.InspectAll(t.Context())
	t.expect("listing", err, nil)
	i := slices.IndexFunc(all, func(s backends.LockStatus) bool { return s.Key == key })
	switch {
	case want && (i < 0 || all[i].Record == nil):
		t.Errorf("%v is gone, but was not erased", key)
	case !want && i >= 0:
		t.Errorf("an erased lock is listed as %+v", all[i])
	}
}

func (t trial) writeNotes(name string) {
	t.Helper()
	write := func([]byte) ([]byte, error) { return []byte("text\n"), nil }
	for _, kind := range backends.NoteKinds() {
		key := backends.NoteKey{Name: name, Kind: kind}
		t.expect("writing", t.a.amend(t.Context(), key, false, write), nil)
	}
}

// expectNotes requires that a name has a note of each kind, or of none.
func (t trial) expectNotes(name string, want bool) {
	t.Helper()
	for _, kind := range backends.NoteKinds() {
		keys := []backends.NoteKey{{Name: name, Kind: kind}}
		got, err := t.b.notes(t.Context(), keys, false)
		t.expect("reading", err, nil)
		t.expect("reading a note", got[0].Err, nil)
		if has := len(bytes.TrimSpace(got[0].Text)) > 0; has != want || got[0].Exists != want {
			t.Errorf("the %s note of %s is %q, and exists: %v", kind, name, got[0].Text, got[0].Exists)
		}
	}
}
