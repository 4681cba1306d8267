package state_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/notes"
	"runlock/guard/state"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

const day = 24 * time.Hour

var errBroken = errors.New("broken")

// A heldLock is a lock whose state the test sets.
type heldLock struct {
	lost  atomic.Bool
	gaps  atomic.Int32
	beats chan struct{}
}

func (l *heldLock) Holds() bool            { return !l.lost.Load() }
func (l *heldLock) Gaps() int              { return int(l.gaps.Load()) }
func (l *heldLock) Beats() <-chan struct{} { return l.beats }
func (l *heldLock) KillBy() time.Time      { return time.Time{} }
func (l *heldLock) LastCheck() bool        { return l.Holds() && l.Gaps() == 0 }

// A run has just taken the lock.
type run struct {
	*state.Owner
	state.Inbox
	lock   heldLock
	events guardtest.Events
}

func open(b *guardtest.Backend, oncePer state.OncePer, observe event.Observer) *state.Store {
	options := state.Options{Name: guardtest.Name, OncePer: oncePer, Observe: observe, Inbox: state.NewInbox()}
	return state.Open(system.On(nil), b, options)
}

func own(t *testing.T, b *guardtest.Backend, id backends.RunID, oncePer state.OncePer) *run {
	r := &run{lock: heldLock{beats: make(chan struct{})}}
	store := open(b, oncePer, r.events.Observe)
	snapshot := store.Snapshot(t.Context(), guardtest.Key)
	r.Owner = store.Own(&r.lock, guardtest.Claim(id), "true", snapshot)
	r.Inbox = store.Inbox
	t.Cleanup(r.Close)
	return r
}

// begin returns a run that has recorded its start.
func begin(t *testing.T, b *guardtest.Backend, id backends.RunID, oncePer state.OncePer) *run {
	t.Helper()
	r := own(t, b, id, oncePer)
	if err := r.Begin(t.Context(), 0); err != nil {
		t.Fatalf("run %s did not begin: %v", id, err)
	}
	return r
}

func (r *run) finish(exit int) { r.Finish(state.Ending{Exit: exit}, time.Now()) }

func (r *run) heartbeat() {
	r.Listen()
	r.lock.beats <- struct{}{}
	synctest.Wait()
}

var plain state.OncePer

func history(t *testing.T, b *guardtest.Backend) notes.History {
	t.Helper()
	h, err := notes.DecodeHistory(b.Note(backends.HistoryNote))
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func wantListed(t *testing.T, b *guardtest.Backend, want ...backends.RunID) {
	t.Helper()
	h := history(t, b)
	var got []backends.RunID
	for _, run := range h.PastRuns(guardtest.Name) {
		got = append(got, run.Run)
	}
	if !slices.Equal(got, want) || h.Runs != len(want) {
		t.Errorf("the history counts %d runs and lists %v, want %v", h.Runs, got, want)
	}
}

func otherRun(started time.Time) backends.Record {
	process := backends.Process{Host: "elsewhere", Started: started}
	return backends.Record{Claim: guardtest.Claim("other"), Process: process}
}

func TestRecordAndHistory(t *testing.T) {
	guardtest.Run(t, "have a run's start and end", func(t *testing.T) {
		b := guardtest.New()
		r := begin(t, b, "a", plain)
		if got := b.Record(); got.Run != "a" || !got.Started.Equal(time.Now()) || !got.Ended.IsZero() {
			t.Errorf("after the start: %+v", got)
		}
		time.Sleep(time.Hour)
		r.finish(3)
		if got := b.Record(); got.Exit != 3 || !got.Ended.Equal(time.Now()) {
			t.Errorf("after the end: %+v", got)
		}
		wantListed(t, b, "a")
		if writes := b.Count(guardtest.Amend); writes != 1 {
			t.Errorf("a plain run wrote the history %d times", writes)
		}
	})
	guardtest.Run(t, "keep a crashed run when its record is replaced", func(t *testing.T) {
		b := guardtest.New()
		begin(t, b, "a", plain)
		begin(t, b, "b", plain).finish(0)
		begin(t, b, "c", plain).finish(0)
		wantListed(t, b, "c", "b", "a")
	})
	guardtest.Run(t, "stay as they are if a run gives up before it begins", func(t *testing.T) {
		b := guardtest.New()
		begin(t, b, "a", plain).finish(0)
		own(t, b, "b", plain).Abort(125)
		if got := b.Record().Run; got != "a" {
			t.Errorf("the record is of %q", got)
		}
		wantListed(t, b, "a")
	})
}

func TestNoWriteWithoutTheLock(t *testing.T) {
	guardtest.Run(t, "at the start", func(t *testing.T) {
		b := guardtest.New()
		for _, oncePer := range []state.OncePer{plain, daily(1)} {
			r := own(t, b, "a", oncePer)
			r.lock.lost.Store(true)
			if err := r.Begin(t.Context(), time.Minute); err == nil || b.Count(guardtest.Save) != 0 {
				t.Errorf("got %v and %d writes", err, b.Count(guardtest.Save))
			}
		}
	})
	for name, step := range map[string]func(*run){
		"at the end":        func(r *run) { r.Finish(state.Ending{Exit: 0}, time.Now().Add(time.Minute)) },
		"in an abort":       func(r *run) { r.Abort(127) },
		"after a heartbeat": (*run).heartbeat,
	} {
		guardtest.Run(t, name, func(t *testing.T) {
			b := guardtest.New()
			r := begin(t, b, "a", plain)
			r.lock.lost.Store(true)
			b.SetRecord(backends.Record{Claim: guardtest.Claim("")}) // deleted
			step(r)
			if got := b.Record(); got.Run != "" {
				t.Errorf("wrote %+v", got)
			}
		})
	}
	guardtest.Run(t, "but the history tells why the run ended", func(t *testing.T) {
		b := guardtest.New()
		r := begin(t, b, "a", plain)
		r.lock.lost.Store(true)
		begin(t, b, "b", plain)
		r.Finish(state.Ending{Exit: 124, Stopped: backends.ByLoss}, time.Now())
		h := history(t, b)
		if runs := h.PastRuns(guardtest.Name); len(runs) != 1 || runs[0].Stopped != backends.ByLoss {
			t.Errorf("the history has %+v", runs)
		}
	})
}

func TestNoWriteWithoutTheStoredWindow(t *testing.T) {
	for _, loadErr := range []error{errBroken, backends.ErrNewerRecord} {
		guardtest.Run(t, loadErr.Error(), func(t *testing.T) {
			b := guardtest.New()
			begin(t, b, "a", daily(1)).finish(0)
			stored := b.Record()
			b.Before(guardtest.Load, guardtest.Fail(loadErr))
			r := own(t, b, "b", plain)
			if err := r.Begin(t.Context(), 0); !errors.Is(err, loadErr) {
				t.Errorf("got %v", err)
			}
			r.heartbeat()
			if got := b.Record(); got != stored {
				t.Fatalf("wrote %+v over a record that it could not read", got)
			}

			b.Before(guardtest.Load, nil)
			r.heartbeat()
			if got := b.Record(); got.Run != "b" || !got.Window.Equal(stored.Window) {
				t.Errorf("once it could be read: %+v, want the window %v", got, stored.Window)
			}
		})
	}
}

func TestOutage(t *testing.T) {
	for _, c := range []struct {
		name            string
		err             error
		outage, atLeast time.Duration
		fails           bool
	}{
		{"is ridden out at the start", backends.ErrUnavailable, 5 * time.Second, 5 * time.Second, false},
		{"ends the start when timeout does", backends.ErrUnavailable, time.Hour, time.Minute, true},
		{"is the only error worth waiting for", errBroken, time.Hour, 0, true},
	} {
		guardtest.Run(t, c.name, func(t *testing.T) {
			b, begun := guardtest.New(), time.Now()
			b.Before(guardtest.Any, guardtest.FailFor(c.outage, c.err))
			err := own(t, b, "a", daily(1)).Begin(t.Context(), time.Minute)
			took := time.Since(begun)
			if (err != nil) != c.fails || took.Truncate(time.Second) != c.atLeast {
				t.Errorf("got %v after %v", err, took)
			}
		})
	}
	guardtest.Run(t, "is ridden out at the end", func(t *testing.T) {
		b, ended := guardtest.New(), time.Now()
		r := begin(t, b, "a", plain)
		b.Before(guardtest.Any, guardtest.FailFor(5*time.Second, backends.ErrUnavailable))
		r.Finish(state.Ending{Exit: 3}, ended.Add(time.Minute))
		if got := b.Record(); got.Exit != 3 || !got.Ended.Equal(ended) {
			t.Errorf("the record is %+v", got)
		}
	})
	guardtest.Run(t, "is reported if it outlasts the run", func(t *testing.T) {
		b, leaveBy := guardtest.New(), time.Now().Add(10*time.Second)
		r := begin(t, b, "a", plain)
		b.Before(guardtest.Any, guardtest.Fail(backends.ErrUnavailable))
		r.Finish(state.Ending{Exit: 0}, leaveBy)
		if told := r.events.Count(event.RecordFailed); told != 1 || !time.Now().Equal(leaveBy) {
			t.Errorf("told %d times, and left %v late", told, time.Since(leaveBy))
		}
	})
}

func TestNoWriteStartsBesideOneThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, stuck := guardtest.New(), make(chan struct{})
		defer close(stuck)
		b.Before(guardtest.Save, func(context.Context) error {
			<-stuck
			return nil
		})
		r := own(t, b, "a", plain)
		if err := r.Begin(t.Context(), 0); !errors.Is(err, backends.ErrNoAnswer) {
			t.Errorf("got %v", err)
		}
		r.finish(0)
		if writes := b.Count(guardtest.Save); writes != 1 {
			t.Errorf("%d writes are under way", writes)
		}
	})
}

func TestIntruderIsFoundAfterAPollThatHangs(t *testing.T) {
	guardtest.Run(t, "for all of its time", func(t *testing.T) {
		b := guardtest.New()
		r := begin(t, b, "a", plain)
		b.Before(guardtest.StopPosted, guardtest.Hang)
		r.heartbeat()
		b.Before(guardtest.Load, func(ctx context.Context) error {
			time.Sleep(time.Second)
			return ctx.Err()
		})
		b.SetRecord(otherRun(time.Now().Add(time.Second)))
		r.lock.gaps.Add(1)
		r.LookForIntruder()
		if len(r.Overlaps) == 0 {
			t.Error("no overlap was reported")
		}
	})
}

func TestIntruder(t *testing.T) {
	for _, c := range []struct {
		name     string
		started  time.Duration // after this run
		intruded bool
	}{
		{"started later", time.Second, true},
		{"started later by a clock that is behind", -30 * time.Second, true},
		{"is only an old record that a failover brought back", -time.Hour, false},
	} {
		guardtest.Run(t, c.name, func(t *testing.T) {
			b := guardtest.New()
			r := begin(t, b, "a", plain)
			other := otherRun(time.Now().Add(c.started))
			other.Window = other.Started
			b.SetRecord(other)
			r.lock.gaps.Add(1)
			r.LookForIntruder()
			if got := len(r.Overlaps) > 0; got != c.intruded {
				t.Errorf("overlap reported: %v", got)
			}
			r.finish(0)
			if got := b.Record().Window; !got.Equal(other.Window) {
				t.Errorf("the other run's window has become %v", got)
			}
		})
	}
}

func TestLiveIntruderKeepsItsRecordUntilTheLossIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := guardtest.New()
		r := begin(t, b, "a", plain)
		other := otherRun(time.Now().Add(time.Second))
		b.SetRecord(other)
		b.Before(guardtest.StopPosted, func(context.Context) error { return backends.ErrNoRecord })
		r.heartbeat()
		r.heartbeat()
		if h := history(t, b); b.Record().Run != other.Run || h.Runs != 0 {
			t.Errorf("the record is of %s, and the history has %d runs", b.Record().Run, h.Runs)
		}
	})
}

func TestRequestToStopIsHeardAtTheNextHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := guardtest.New()
		r := begin(t, b, "a", plain)
		r.heartbeat()
		if len(r.Stops) != 0 {
			t.Fatal("heard a request that nobody made")
		}
		record := b.Record()
		holder := backends.LockStatus{Held: true, Recorded: true, Record: &record}
		if err := b.PostStop(t.Context(), holder, backends.ByReplace); err != nil {
			t.Fatal(err)
		}
		r.heartbeat()
		if reason := <-r.Stops; reason != backends.ByReplace {
			t.Errorf("heard %q", reason)
		}
	})
}
