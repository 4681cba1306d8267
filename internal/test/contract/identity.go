package contract

import (
	"runtime"
	"slices"

	"runlock/backends"
)

// identifying has a run take the lock, and the next run on its host look for its survivors.
func identifying(t trial) {
	if runtime.GOOS != "linux" {
		return // only Linux looks for survivors
	}
	first := t.a
	next := newParty(t.T, t.store.Open(0), t.key)
	before := next.LockIDs(t.key)
	_, release := t.take(t.a)
	held := first.LockIDs(t.key)
	release()

	isHeld := func(id string) bool { return slices.Contains(held, id) }
	for when, ids := range map[string][]string{"before": before, "after": next.LockIDs(t.key)} {
		if !slices.ContainsFunc(ids, isHeld) {
			t.Errorf("the lock is %q %s its use, and %q to its holder", ids, when, held)
		}
	}
	for _, other := range []backends.Key{t.secondSlot(), t.otherName()} {
		if ids := next.LockIDs(other); len(ids) == 0 || slices.ContainsFunc(ids, isHeld) {
			t.Errorf("%v is %q, and %v is %q", other, ids, t.key, held)
		}
	}
}
