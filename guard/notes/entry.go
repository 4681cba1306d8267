package notes

import (
	"cmp"
	"time"

	"runlock/backends"
)

// An Entry is one run in a history. Its line begins with its ID.
type Entry struct {
	Run     backends.RunID      `json:"run"`
	Slot    int                 `json:"slot"`
	Host    string              `json:"host"`
	User    string              `json:"user"`
	PID     int                 `json:"pid"`
	Program string              `json:"program"`
	Started time.Time           `json:"started"`
	Ended   time.Time           `json:"ended,omitzero"`
	Exit    int                 `json:"exit,omitempty"`
	Reason  backends.StopReason `json:"reason,omitempty"`
	Attempt
	Label     string `json:"label,omitempty"`
	StoppedBy string `json:"stopped_by,omitempty"`
	extensible
}

// An Attempt is what an [Entry] has only in the list of a window's starts.
type Attempt struct {
	// Window is when the run was invoked.
	Window time.Time `json:"window,omitzero"`
	// WindowEnd is when its window ends in its own time zone, and Period is its --once-per.
	WindowEnd time.Time     `json:"window_end,omitzero"`
	Period    time.Duration `json:"period_ns,omitempty"`
	Dir       WorkDir       `json:"dir,omitzero"`
}

// A PastRun is a run as the history has it. One that has no end and is not running has crashed.
type PastRun struct {
	backends.Record
	Running   bool
	Stopped   backends.StopReason // why runlock stopped the job, if it did
	StoppedBy string              // who has run runlock stop, if that is known
	Label     string
}

// EntryOf describes the run of a record.
func EntryOf(r backends.Record, stopped backends.StopReason) Entry {
	return Entry{
		Run:     r.Run,
		Slot:    r.Slot,
		Host:    r.Host,
		User:    r.User,
		PID:     r.PID,
		Program: r.Program,
		Started: r.Started.UTC(),
		Ended:   r.Ended.UTC(),
		Exit:    r.Exit,
		Reason:  stopped,
	}
}

// Succeeded reports whether the run has ended with status 0.
func (e Entry) Succeeded() bool { return !e.Ended.IsZero() && e.Exit == 0 }

// IsReader reports whether the run has shared the lock.
func (e Entry) IsReader() bool { return backends.Key{Slot: e.Slot}.IsReader() }

// Time returns when the run ended, or when a crashed one started.
func (e Entry) Time() time.Time { return cmp.Or(e.Ended, e.Started) }

// PastRun returns the entry as a run of the named lock.
func (e Entry) PastRun(name string) PastRun {
	record := backends.Record{
		Claim:   backends.Claim{Key: backends.Key{Name: name, Slot: e.Slot}, Run: e.Run},
		Process: backends.Process{Host: e.Host, User: e.User, PID: e.PID, Program: e.Program, Started: e.Started},
		Ended:   e.Ended,
		Exit:    e.Exit,
	}
	return PastRun{Record: record, Stopped: e.Reason, StoppedBy: e.StoppedBy, Label: e.Label}
}
