package contract

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"runlock/backends"
)

// A trial is one lock and two runs.
type trial struct {
	*testing.T
	store Store
	key   backends.Key
	a, b  party
}

type party struct {
	backends.Backend
	claim backends.Claim
}

func newParty(t *testing.T, backend backends.Backend, key backends.Key) party {
	t.Cleanup(func() { _ = backend.Close() })
	return party{backend, backends.Claim{Key: key, Run: backends.RunID(fmt.Sprintf("%016x", rand.Uint64()))}}
}

func (t trial) expect(what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// take returns a lock that is released when the test ends, if not before.
func (t trial) take(p party) (lock backends.Lock, release func()) {
	t.Helper()
	lock, err := p.tryLock(t.Context(), p.claim)
	t.expect("taking a free lock", err, nil)
	release = sync.OnceFunc(func() { _ = lock.Release(context.Background()) })
	t.Cleanup(release)
	return lock, release
}

func (t trial) record(p party) backends.Record {
	t.Helper()
	started := time.Now().Truncate(time.Microsecond).UTC()
	record := backends.Record{Claim: p.claim, Process: backends.Process{Host: "h", User: "u", PID: 7, Program: "p", Started: started}, Window: started}
	_, _ = p.load(t.Context(), p.claim.Key)
	t.expect("saving", p.Save(t.Context(), record, true), nil)
	return record
}

func (t trial) status(p party) backends.LockStatus {
	t.Helper()
	seen, err := p.Inspect(t.Context(), t.key.Name)
	if err != nil || len(seen) != 1 || seen[0].Key != t.key {
		t.Fatalf("Inspect gives %+v, %v", seen, err)
	}
	return seen[0]
}

// forKey returns the same process, asking for another lock.
func (p party) forKey(key backends.Key) party {
	p.claim.Key = key
	return p
}

func (t trial) secondSlot() backends.Key { return backends.Key{Name: t.key.Name, Slot: 2} }

func (t trial) otherName() backends.Key { return backends.Key{Name: t.key.Name + "-other", Slot: 1} }

// await returns once the condition holds.
func (t trial) await(what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (p party) load(ctx context.Context, key backends.Key) (backends.Record, error) {
	return backends.ReadRecord(ctx, p, key)
}

func (p party) notes(ctx context.Context, keys []backends.NoteKey, brief bool) ([]backends.Note, error) {
	state, err := p.Read(ctx, backends.Query{Notes: keys, Brief: brief})
	return state.Notes, err
}

func (p party) amend(ctx context.Context, key backends.NoteKey, durable bool, change func([]byte) ([]byte, error)) error {
	return p.Amend(ctx, backends.Amendment{Key: key, Durable: durable, Change: change})
}
