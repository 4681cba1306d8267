package backends

import (
	"cmp"
	"context"
)

// A Query says what [Backend.Read] is to return.
type Query struct {
	Key Key
	// Leases asks a [Leaser] for those of all slots of the key's name, or of all names if that is empty.
	Leases bool
	// Rivals asks any other backend for the slots that are rivals of the key.
	Rivals bool
	// Record asks for the key's. Unless the backend is a Leaser, the caller must hold that lock.
	Record bool
	Notes  []NoteKey
	// Brief says that the first line of each note is enough.
	Brief bool
}

// A State is the answer to a [Query].
type State struct {
	Leases []Lease
	// Rivals says, for each rival slot that was ever used, whether it is held. It misses no holder that came before the call,
	// unless the backend's own lock keeps that holder and the key apart.
	Rivals map[int]bool
	Record Record
	// RecordErr tells why there is no record. See [ErrNoRecord], [ErrNoStore] and [ErrNewerRecord].
	RecordErr error
	// Notes has one for each key of the query.
	Notes []Note
}

// ReadLeases reads only the leases of a name.
func ReadLeases(ctx context.Context, b Backend, name string) ([]Lease, error) {
	state, err := b.Read(ctx, Query{Key: Key{Name: name}, Leases: true})
	return state.Leases, err
}

// ReadRecord reads only the record of a lock.
func ReadRecord(ctx context.Context, b Backend, key Key) (Record, error) {
	state, err := b.Read(ctx, Query{Key: key, Record: true})
	return state.Record, cmp.Or(err, state.RecordErr)
}
