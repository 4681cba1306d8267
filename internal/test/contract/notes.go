package contract

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"runlock/backends"
)

func notes(t trial) {
	a, b := t.a, t.b
	key, other := backends.NoteKey{Name: t.key.Name, Kind: backends.HistoryNote}, backends.NoteKey{Name: t.key.Name, Kind: backends.SkipsNote}
	expect := func(want string) {
		t.Helper()
		for _, brief := range []bool{false, true} {
			got, err := b.notes(t.Context(), []backends.NoteKey{other, key}, brief)
			t.expect("reading", err, nil)
			text := strings.TrimSpace(string(got[1].Text))
			if first, _, _ := strings.Cut(want, "\n"); (text != want && (!brief || text != first)) || got[1].Err != nil || len(got[0].Text) > 0 {
				t.Fatalf("Notes gives %v, want %q", got, want)
			}
		}
	}
	set := func(text string, err error) error {
		return a.amend(t.Context(), key, true, func([]byte) ([]byte, error) { return []byte(text + "\n"), err })
	}
	expect("")
	t.expect("writing", set("first line\nsecond", nil), nil)
	expect("first line\nsecond")
	t.expect("shortening", set("x", nil), nil)
	t.expect("a change that fails", set("y", backends.ErrNewerRecord), backends.ErrNewerRecord)
	expect("x")

	var writers sync.WaitGroup
	for _, book := range []party{a, b, a, b} {
		writers.Go(func() {
			for range 5 {
				if err := book.amend(t.Context(), key, false, func(old []byte) ([]byte, error) { return append([]byte("x"), old...), nil }); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	expect(strings.Repeat("x", 21))
}

func (t trial) readNote(key backends.NoteKey) backends.Note {
	t.Helper()
	got, err := t.b.notes(t.Context(), []backends.NoteKey{key}, false)
	t.expect("reading", err, nil)
	t.expect("reading a note", got[0].Err, nil)
	return got[0]
}

// noteExists requires that a note that has lost its text differs from one that was never written.
func noteExists(t trial) {
	for _, kind := range backends.NoteKinds() {
		key := backends.NoteKey{Name: t.key.Name, Kind: kind}
		for _, step := range []struct {
			what, text string
			err        error
			exists     bool
		}{
			{"a change of nothing", "", nil, false},
			{"a change that fails", "text\n", backends.ErrNewerRecord, false},
			{"a write", "text\n", nil, true},
			{"emptying it", "", nil, true},
		} {
			change := func([]byte) ([]byte, error) { return []byte(step.text), step.err }
			err := t.a.amend(t.Context(), key, false, change)
			t.expect(step.what, err, step.err)
			if got := t.readNote(key).Exists; got != step.exists {
				t.Errorf("after %s, Exists of the %s note is %v", step.what, kind, got)
			}
		}
	}
}

// crowdedNote has many processes count in one note, each calling again after ErrBusy. The total is
// exact only if ErrBusy means that nothing was written.
func crowdedNote(t trial) {
	const (
		writers  = 40
		callTime = 2 * time.Second
		// changeTime makes the writers overlap, and in all take longer than one call may.
		changeTime = 60 * time.Millisecond
	)
	key := backends.NoteKey{Name: t.key.Name, Kind: backends.SkipsNote}
	count := func(store party) error {
		ctx, cancel := context.WithTimeout(t.Context(), callTime)
		defer cancel()
		return store.amend(ctx, key, false, func(old []byte) ([]byte, error) {
			time.Sleep(changeTime)
			return append([]byte("x"), old...), nil
		})
	}
	stores := make([]party, writers)
	for i := range stores {
		stores[i] = newParty(t.T, t.store.Open(i%2), t.key)
		_, err := stores[i].notes(t.Context(), []backends.NoteKey{key}, true)
		t.expect("connecting", err, nil)
	}
	deadline := time.Now().Add(timeout)
	var crowd sync.WaitGroup
	for _, store := range stores {
		crowd.Go(func() {
			err := count(store)
			for errors.Is(err, backends.ErrBusy) && time.Now().Before(deadline) {
				err = count(store)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	crowd.Wait()
	if got := bytes.Count(t.readNote(key).Text, []byte("x")); got != writers {
		t.Errorf("the note has %d of %d writes", got, writers)
	}
}
