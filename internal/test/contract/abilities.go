package contract

import (
	"slices"

	"runlock/backends"
)

// An Ability is something that not every backend has.
type Ability string

// Most abilities are named for an optional interface.
const (
	Locker   Ability = "Locker"
	Leaser   Ability = "Leaser"
	Sessions Ability = "Sessions"
	Lister   Ability = "Lister"
	// Waiting means that the backend can wait for a holder.
	Waiting Ability = "Waiting"
	// Expiry means that a lock ends unless it is renewed.
	Expiry Ability = "Expiry"
	// Descriptors means that a job can inherit the lock.
	Descriptors Ability = "Descriptors"
)

// declaration requires that the backend has the declared abilities, and no others.
func declaration(t trial, declared []Ability) {
	lock, _ := t.take(t.a)
	backend := t.a.Backend
	for ability, has := range map[Ability]bool{
		Locker:      is[backends.Locker](backend),
		Leaser:      is[backends.Leaser](backend),
		Sessions:    is[backends.Sessions](backend),
		Lister:      is[backends.Lister](backend),
		Waiting:     backend.Terms().CanWait,
		Expiry:      backend.Terms().Lease > 0,
		Descriptors: len(lock.Descriptors()) > 0,
	} {
		switch want := slices.Contains(declared, ability); {
		case want && !has:
			t.Errorf("the backend lacks %s, which its test declares", ability)
		case has && !want:
			t.Errorf("the backend has %s; declare it, so that its rules are checked", ability)
		}
	}
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}
