//go:build linux || windows

package bed

import (
	"encoding/json"
	"strings"
	"time"
)

// A Lock is an element of status --json, as a user's program would declare it.
type Lock struct {
	Name, State, Host, User, Program string
	Slot, PID, Session               int
	Held, Shared                     bool
	Started, Ended                   time.Time
	Reason, Owner, Label, For        string
	Known                            bool
	Runs, Skips                      int
	FailuresInARow                   int       `json:"failures_in_a_row"`
	LastSuccess                      time.Time `json:"last_success"`
	LastFailure                      time.Time `json:"last_failure"`
	PausedUntil                      time.Time `json:"paused_until"`
	Pauses                           []struct {
		Until            time.Time
		By, Reason, Host string
		All              bool
	}
	Exit    *int
	Waiting []Waiter

	Verdict, Errors string
	StoppedBy       string  `json:"stopped_by"`
	Silent          float64 `json:"silent_seconds"`
	Failures        int
	SuccessDue      time.Time `json:"success_due"`
	ExpectEvery     float64   `json:"expect_every_seconds"`
	ExpectAt        string    `json:"expect_at"`
	ExpectZone      string    `json:"expect_zone"`
	ExpectWithin    float64   `json:"expect_within_seconds"`
	AlertAfter      float64   `json:"alert_after_seconds"`
}

// A Waiter is an element of a lock's waiting.
type Waiter struct {
	Host, User, Label, For string
	Shared                 bool
	PID                    int
	Since                  time.Time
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

// PrintedAtLeast requires that the output of status --json has each field of an earlier release's, with the same value.
func (r Result) PrintedAtLeast(earlier string) {
	r.t.Helper()
	var got, want []map[string]json.RawMessage
	Must(r.t, json.Unmarshal([]byte(earlier), &want))
	r.require(json.Unmarshal([]byte(r.Stdout), &got) == nil && len(got) == len(want) && r.Status == 0 && r.Stderr == "", "%d locks", len(want))
	for i := range want {
		for field, value := range want[i] {
			r.require(string(got[i][field]) == string(value), "%s to be %s", field, value)
		}
	}
}
