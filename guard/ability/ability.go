// Package ability finds out, once, which of the optional interfaces a backend and its locks have.
// No other part of guard asserts a backend's type.
package ability

import (
	"fmt"

	"runlock/backends"
)

// A Set is a backend with its abilities. Each is nil if the backend lacks it.
type Set struct {
	backends.Backend

	Blocking     backends.BlockingLocker
	Sessions     backends.SessionLeaseStore
	StateReader  backends.StateReader
	Recognizer   backends.Recognizer
	ReplaceOrder backends.ReplaceOrder
	Eraser       backends.Eraser
	Identifier   backends.Identifier
	Lister       backends.Lister
	Warner       backends.Warner

	notes  backends.NoteStore
	leases backends.LeaseStore
}

// Of resolves a backend's abilities.
func Of(backend backends.Backend) *Set {
	s := &Set{Backend: backend}
	s.Blocking, _ = backend.(backends.BlockingLocker)
	s.Sessions, _ = backend.(backends.SessionLeaseStore)
	s.StateReader, _ = backend.(backends.StateReader)
	s.Recognizer, _ = backend.(backends.Recognizer)
	s.ReplaceOrder, _ = backend.(backends.ReplaceOrder)
	s.Eraser, _ = backend.(backends.Eraser)
	s.Identifier, _ = backend.(backends.Identifier)
	s.Lister, _ = backend.(backends.Lister)
	s.Warner, _ = backend.(backends.Warner)
	s.notes, _ = backend.(backends.NoteStore)
	s.leases, _ = backend.(backends.LeaseStore)
	return s
}

// NoteStore tells why, if the backend keeps no notes.
func (s *Set) NoteStore() (backends.NoteStore, error) {
	if err := s.Terms().NoStore; err != nil {
		return nil, err
	}
	if s.notes == nil {
		return nil, fmt.Errorf("%w with a history in %s; use another backend", backends.ErrNoStore, s.Where())
	}
	return s.notes, nil
}

// LeaseStore returns nil for a backend that keeps no leases.
func (s *Set) LeaseStore() backends.LeaseStore {
	if s.Terms().NoStore != nil {
		return nil
	}
	return s.leases
}

// SessionIsProof reports whether holding the backend's own lock keeps all other runs out, with or
// without a stored lease. It is for a backend that keeps leases.
func (s *Set) SessionIsProof() bool { return s.Sessions != nil && s.Sessions.SingleServer() }

// A Lock is a backend's lock with its abilities.
type Lock struct {
	backends.Lock
	Watcher     backends.Watcher // nil if it learns of trouble only when it is renewed
	Descriptors []int
}

// OfLock resolves a lock's abilities.
func OfLock(lock backends.Lock) Lock {
	l := Lock{Lock: lock}
	l.Watcher, _ = lock.(backends.Watcher)
	if inheritable, ok := lock.(backends.Inheritable); ok {
		l.Descriptors = inheritable.Descriptors()
	}
	return l
}
