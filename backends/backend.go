package backends

import (
	"context"
	"time"
)

// A run that shares its lock is a reader, and any other is a writer. Writers have the slots up to MaxSlots.
// Each reader has one of the slots after those, which is a stored format.
const (
	MaxSlots    = 256
	MaxReaders  = 200
	FirstReader = MaxSlots + 1
	LastReader  = MaxSlots + MaxReaders
)

// A Key identifies one lock. Slot 1 is the plain lock of its name.
type Key struct {
	Name string
	Slot int
}

// IsReader reports whether the slot is a reader's.
func (k Key) IsReader() bool { return k.Slot >= FirstReader }

// Number is that of the slot as users see it. Readers count from 1 too.
func (k Key) Number() int {
	if k.IsReader() {
		return k.Slot - MaxSlots
	}
	return k.Slot
}

// HasRival reports whether the key's holder must not run beside that of another slot: one is a reader, and one is not.
func (k Key) HasRival(slot int) bool { return k.IsReader() != (slot >= FirstReader) }

// A RunID tells one run from every other. It is random, and is written as 16 hex digits.
type RunID string

// A Claim is a run's bid for a lock.
type Claim struct {
	Key
	Run RunID
}

// A Backend is one kind of lock.
//
// Its methods may be called concurrently. Each should return when its context ends, but one that
// is stuck in the kernel is left behind safely. Errors are shown to users, so they name the cause
// and the cure. The caller need not hold a lock unless a method says so.
type Backend interface {
	Terms() Terms
	// Where tells a person where the locks are, as in "looked in ...".
	Where() string
	// LockIDs tells a lock from all others on a host, whichever container asks. Locks that have an ID in
	// common are the same. What a killed run has left is found by them, so they are a stored format.
	LockIDs(key Key) []string
	// Warnings returns what the backend has found so far. It does no I/O.
	Warnings() []Warning

	// Probe fails as an attempt on the lock would, for a lack of rights or an unfit place. It takes no lock,
	// but makes what a first run would.
	Probe(ctx context.Context, key Key) error

	// Read mostly takes one round trip, where the backend has those. A fault in one table may fail all of it.
	Read(ctx context.Context, query Query) (State, error)
	// Save replaces the record of a lock that the caller holds, and has read. A durable save outlasts a
	// power cut. A save that is delayed must not overwrite the record of a later holder.
	Save(ctx context.Context, record Record, durable bool) error
	// Amend changes a note in one atomic step. If others keep it from its turn until ctx is about to end,
	// it returns [ErrBusy], and has written nothing.
	Amend(ctx context.Context, amendment Amendment) error
	// Erase removes what is stored for a lock that the caller holds, and for slot 1 also the name's
	// notes. The lock stays held.
	Erase(ctx context.Context, claim Claim) error

	// Inspect returns the slots of a name that are held or show a trace of use. It leaves out what only
	// a stored lease tells.
	Inspect(ctx context.Context, name string) ([]LockStatus, error)
	// InspectAll does so for every name that the backend knows.
	InspectAll(ctx context.Context) ([]LockStatus, error)

	// PostStop addresses a request to stop to the given holder and no later one, or returns [ErrCannotStop].
	// The caller repeats it until the holder lets go, so a request may get lost.
	PostStop(ctx context.Context, holder LockStatus, reason StopReason) error
	// StopPosted returns the request for this run, if any. It returns [ErrNoRecord] if
	// the run cannot be addressed because the lock's record is not its own.
	StopPosted(ctx context.Context, claim Claim) (StopReason, error)

	// SetReplacer stores the claim's run as the latest that has asked for the lock with --replace.
	SetReplacer(ctx context.Context, claim Claim) error
	// LatestReplacer returns that run, or nothing if none is known.
	LatestReplacer(ctx context.Context, key Key) (RunID, error)

	// Close frees what the backend keeps between calls. Held locks are not affected, and a later call
	// opens what it needs again.
	Close() error
}

// A Lister is a Backend with locks that InspectAll would not find by itself, such as files outside its directory.
type Lister interface {
	// List makes InspectAll return the name from now on, until it is erased. It is called on each run
	// that has an expectation, so it must be cheap if there is nothing to do.
	List(ctx context.Context, name string) error
}

// Terms are the conditions on which a backend lends its locks. They may change until the first lock is taken.
type Terms struct {
	// Lease is how long a lock outlives the start of the last call that took or renewed it.
	// Zero means that it lasts as long as the process.
	Lease time.Duration
	// CanWait is true if [Locker.Lock] can wait for a holder without polling.
	CanWait bool
	// StopsUnrecorded is true if a request to stop also reaches a run that keeps no record.
	StopsUnrecorded bool
	// NoStore is set if the backend stores no records, notes or leases. It wraps [ErrNoStore] and tells the cure.
	NoStore error
	// Unshared is set if other hosts may see the records, but do not see the locks. It tells the cure.
	Unshared error
}

// A Warning is one line for the user, with a cause and a cure.
type Warning struct {
	Text string
	// Minor is for a detail that only -v shows. Any other warning is printed if the job starts.
	Minor bool
}
