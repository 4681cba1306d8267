package guardtest

import (
	"time"

	"runlock/backends"
)

// These methods are how a test sets and sees what is stored. No fault hits them.

// Give hands a lock to a run, whoever had it.
func (b *Backend) Give(claim backends.Claim) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.locks[claim.Key] = &heldLock{b, claim}
}

// Start gives a lock to a run, and stores its record.
func (b *Backend) Start(claim backends.Claim) {
	b.Give(claim)
	b.SetRecord(backends.Record{Claim: claim, Process: backends.Process{Started: time.Now()}})
}

// Drop frees [Key] behind its holder's back.
func (b *Backend) Drop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.locks, Key)
}

// Holder returns who has the backend's own lock on [Key], or nothing.
func (b *Backend) Holder() backends.RunID {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.status(Key).Holder()
}

// Record returns that of [Key], or zero.
func (b *Backend) Record() backends.Record {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.records[Key]
}

// SetRecord stores a record.
func (b *Backend) SetRecord(record backends.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.records[record.Key] = record
}

// LeaveTrace has [Key] listed without a record, as a lock file is on a full disk.
func (b *Backend) LeaveTrace() { b.SetRecord(backends.Record{Claim: Claim("")}) }

// Lease returns that of [Key], or zero.
func (b *Backend) Lease() backends.Lease {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.leases[Key]
}

// SetLease stores that of [Key].
func (b *Backend) SetLease(lease backends.Lease) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.leases[Key] = lease
}

// Note returns a note of [Name].
func (b *Backend) Note(kind backends.NoteKind) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.notes[backends.NoteKey{Name: Name, Kind: kind}]
}

// SetNote stores a note of [Name].
func (b *Backend) SetNote(kind backends.NoteKind, text []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.notes[backends.NoteKey{Name: Name, Kind: kind}] = text
}

// AskedToStop returns the request for a run, if any.
func (b *Backend) AskedToStop(run backends.RunID) backends.StopReason {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stops[run]
}
