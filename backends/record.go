package backends

import (
	"errors"
	"time"
)

// What a backend may answer in place of a record, as far as it changes what a run does.
var (
	// ErrNoRecord means that the record is missing or damaged, and may be replaced.
	ErrNoRecord = errors.New("no run record")
	// ErrNoStore means that this lock is set up to have no record.
	ErrNoStore = errors.New("no run record can be kept")
	// ErrNewerRecord means that a later runlock wrote the record, so it must be left alone.
	ErrNewerRecord = errors.New("the run record has a newer format")
)

// A Process describes who runs a job or holds a lock. What is not known is zero.
type Process struct {
	Host    string
	User    string
	PID     int
	Program string // never with its arguments, which may hold secrets
	Started time.Time
}

// A Record describes the current or last run of a lock.
type Record struct {
	Claim
	Process
	Ended time.Time // zero until the run records its end
	Exit  int       // runlock's exit status, once it has ended
	// Window is when the last --once-per run was invoked. Other runs carry it over.
	Window time.Time
}

// ErrCannotStop means that a holder is not a runlock that can be asked to stop.
var ErrCannotStop = errors.New("not a runlock that can be asked to stop")

// A StopReason says why runlock stops a job. Its values are stored and logged.
type StopReason string

// The reasons for stopping a job. Only the first two go through [Backend.PostStop].
const (
	ByStop    StopReason = "stop"
	ByReplace StopReason = "replace"
	ByLoss    StopReason = "lost"
	ByMaxTime StopReason = "max-time"
)
