//go:build linux

package testbed

import (
	"encoding/json"
	"strings"
	"time"
)

// A Lock is an element of status --json, as a user's program would declare it.
type Lock struct {
	Name, State, Host, User, Program string
	Slot, PID, Session               int
	Held                             bool
	Started, Ended                   time.Time
	Exit                             *int
}

// Locks reads the output of status --json.
func (r Result) Locks() (locks []Lock) {
	r.t.Helper()
	decoder := json.NewDecoder(strings.NewReader(r.Stdout))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&locks)
	r.require(err == nil && locks != nil, "a JSON array of locks (%v)", err)
	return locks
}

// Lock is [Result.Locks] for exactly one lock, in the given state.
func (r Result) Lock(state string) Lock {
	r.t.Helper()
	locks := r.Locks()
	r.require(len(locks) == 1 && locks[0].State == state && locks[0].Held == (state == "running"), "one %s lock", state)
	return locks[0]
}
