package contract

import (
	"slices"

	"runlock/backends"
)

func records(t trial) {
	_, release := t.take(t.a)
	_, err := t.a.load(t.Context(), t.key)
	t.expect("loading no record", err, backends.ErrNoRecord)
	if s := t.status(t.b); !s.Held || s.Recorded {
		t.Errorf("a holder without a record is seen as %+v", s)
	}
	saved := t.record(t.a)
	if s := t.status(t.b); !s.Held || !s.Recorded || *s.Record != saved {
		t.Errorf("a holder with a record is seen as %+v", s)
	}
	release()
	all, err := t.b.InspectAll(t.Context())
	if !slices.ContainsFunc(all, func(s backends.LockStatus) bool { return s.Key == t.key && s.Crashed() }) {
		t.Errorf("InspectAll gives %+v, %v", all, err)
	}
	t.take(t.b)
	if loaded, err := t.b.load(t.Context(), t.key); loaded != saved || t.status(t.a).Recorded {
		t.Errorf("the next holder loads %+v, %v, or is taken for the last", loaded, err)
	}
}

func delayedSave(t trial) {
	_, release := t.take(t.a)
	stale := t.record(t.a)
	release()
	t.take(t.b)
	saved := t.record(t.b)
	if err := t.a.Save(t.Context(), stale, false); err == nil || *t.status(t.b).Record != saved {
		t.Errorf("an earlier holder's save gave %v, and left %+v", err, t.status(t.b).Record)
	}
}
