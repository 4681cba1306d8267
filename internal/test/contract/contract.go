// Package contract has the rules of the backend interface as tests. Each real backend must pass
// them, and so must the simulator's, or the simulator would prove nothing about the others.
package contract

import (
	"slices"
	"testing"
	"time"

	"runlock/backends"
)

const (
	// shortLease is for the rule that waits for a lease to end. No other rule may meet that end.
	shortLease = 3 * time.Second
	longLease  = 10 * time.Minute
	// timeout is how long anything that should happen may take on a busy machine.
	timeout = time.Minute
)

// A Store is one place for locks.
type Store struct {
	// Open returns the backend of a new process on host 0 or 1.
	Open func(host int) backends.Backend
	// Drop takes a lock from its holder, as a server does that ends a session.
	// Only a backend with [Sessions] needs it.
	Drop func(key backends.Key)
}

type rule struct {
	name  string
	needs Ability // empty if every backend must keep the rule
	check func(trial)
}

var rules = []rule{
	{"exclusion", "", exclusion},
	{"records", "", records},
	{"delayed-save", "", delayedSave},
	{"mailbox", "", mailbox},
	{"replace-order", "", replaceOrder},
	{"one-read", "", oneRead},
	{"notes", "", notes},
	{"note-exists", "", noteExists},
	{"crowded-note", "", crowdedNote},
	{"erasing", "", erasing},
	{"identifying", "", identifying},
	{"waiting", Waiting, waiting},
	{"expiry", Expiry, expiry},
	{"stored-lease", Leaser, storedLease},
	{"watching", Sessions, watching},
	{"recognizing", Sessions, recognizing},
	{"without-lease", Sessions, keepingWithoutLease},
	{"listing", Lister, listing},
}

// Check requires that a backend has exactly the declared abilities, and keeps the rules of each.
// It calls storeWith for each rule. No lock in that store may have a name that starts with prefix.
func Check(t *testing.T, prefix string, declared []Ability, storeWith func(lease time.Duration) Store) {
	run := func(r rule) bool {
		lease := longLease
		if r.needs == Expiry {
			lease = shortLease
		}
		return t.Run(r.name, func(t *testing.T) {
			store := storeWith(lease)
			key := backends.Key{Name: prefix + "-" + r.name, Slot: 1}
			a, b := newParty(t, store.Open(0), key), newParty(t, store.Open(1), key)
			r.check(trial{T: t, store: store, key: key, a: a, b: b})
		})
	}
	if !run(rule{name: "abilities", check: func(t trial) { declaration(t, declared) }}) {
		return
	}
	for _, r := range rules {
		if r.needs == "" || slices.Contains(declared, r.needs) {
			run(r)
		}
	}
}
