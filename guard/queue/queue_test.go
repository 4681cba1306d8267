package queue

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

// A rig is one queue.
type rig struct {
	*testing.T
	backend *guardtest.Backend
}

func run(t *testing.T, name string, test func(rig)) {
	guardtest.Run(t, name, func(t *testing.T) { test(rig{t, guardtest.New()}) })
}

func (r rig) member(o Options) *Member {
	o.Name, o.Slots = guardtest.Name, max(o.Slots, 1)
	return NewMember(system.On(nil), r.backend, o)
}

func (r rig) join(o Options) *Member {
	r.Helper()
	q := r.member(o)
	r.must(q.JoinOrRenew(r.Context()))
	return q
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// requireAhead has the member take a fresh look.
func (r rig) requireAhead(q *Member, pauses []notes.Pause, want ...backends.RunID) {
	r.Helper()
	r.must(q.See(backends.Note{Text: r.backend.Note(backends.QueueNote)}, pauses))
	var got []backends.RunID
	for _, p := range q.Ahead() {
		got = append(got, p.Run)
	}
	if !slices.Equal(got, want) {
		r.Errorf("ahead are %q, want %q", got, want)
	}
}

func TestOrder(t *testing.T) {
	run(t, "a renewal keeps the place, and the last to leave empties the note", func(r rig) {
		a, b := r.join(Options{Run: "a"}), r.join(Options{Run: "b"})
		time.Sleep(guardtest.Term / 2)
		r.must(a.JoinOrRenew(r.Context()))
		r.requireAhead(b, nil, "a")
		r.requireAhead(r.member(Options{Run: "new"}), nil, "a", "b")
		r.must(a.Leave(r.Context()))
		r.requireAhead(b, nil)
		r.must(b.Leave(r.Context()))
		if note := r.backend.Note(backends.QueueNote); len(note) > 0 {
			r.Errorf("the note has %s", note)
		}
	})
	run(t, "a place that has lapsed is taken again at the end", func(r rig) {
		a := r.join(Options{Run: "a"})
		time.Sleep(guardtest.Term / 2)
		b := r.join(Options{Run: "b"})
		time.Sleep(guardtest.Term / 2)
		r.requireAhead(b, nil)
		r.must(a.JoinOrRenew(r.Context()))
		r.requireAhead(a, nil, "b")
	})
	run(t, "a paused waiter holds up only those that are paused too", func(r rig) {
		pauses := []notes.Pause{{Until: time.Now().Add(time.Hour)}}
		r.join(Options{Run: "a"})
		r.requireAhead(r.member(Options{Run: "b"}), pauses, "a")
		r.requireAhead(r.member(Options{Run: "c", IgnorePause: true}), pauses)
	})
	run(t, "a slot that nobody ahead could use is free to take", func(r rig) {
		r.join(Options{Run: "a", Slots: 2})
		if slot := r.join(Options{Run: "b", Slots: 5}).FirstSlot(); slot != 3 {
			r.Errorf("the first slot is %d", slot)
		}
	})
	run(t, "an old look holds nobody up", func(r rig) {
		r.join(Options{Run: "a"})
		b := r.join(Options{Run: "b"})
		time.Sleep(guardtest.Term)
		if ahead := b.Ahead(); len(ahead) > 0 {
			r.Errorf("ahead are %v", ahead)
		}
	})
}

func TestLimit(t *testing.T) {
	run(t, "it turns away only a run that never had a place", func(r rig) {
		a := r.join(Options{Run: "a", MaxWaiting: 1})
		if err := r.member(Options{Run: "b", MaxWaiting: 1}).JoinOrRenew(r.Context()); !errors.Is(err, ErrEnoughWaiting) {
			r.Errorf("the second gets %v", err)
		}
		time.Sleep(guardtest.Term)
		r.join(Options{Run: "c", MaxWaiting: 1})
		r.must(a.JoinOrRenew(r.Context()))
		r.requireAhead(a, nil, "c")
	})
}

func TestDamagedNote(t *testing.T) {
	run(t, "its waiters join again", func(r rig) {
		a := r.join(Options{Run: "a"})
		r.backend.SetNote(backends.QueueNote, []byte(`{"format":1,"pla`))
		r.requireAhead(a, nil)
		r.must(a.JoinOrRenew(r.Context()))
		r.requireAhead(r.member(Options{Run: "b"}), nil, "a")
	})
}

func TestUnknownFields(t *testing.T) {
	run(t, "stay in the note and in the places of others", func(r rig) {
		a := r.join(Options{Run: "a"})
		stored := strings.Replace(string(r.backend.Note(backends.QueueNote)), "}]}", `,"rank":1}],"turn":2}`, 1)
		r.backend.SetNote(backends.QueueNote, []byte(stored))
		r.must(r.join(Options{Run: "b"}).Leave(r.Context()))
		if got := string(r.backend.Note(backends.QueueNote)); got != stored {
			r.Errorf("the note has %s, want %s", got, stored)
		}
		r.must(a.Leave(r.Context()))
		if got := string(r.backend.Note(backends.QueueNote)); got != `{"format":1,"turn":2}`+"\n" {
			r.Errorf("without waiters, the note has %s", got)
		}
	})
}
