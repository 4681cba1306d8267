package notes

import (
	"cmp"
	"time"

	"runlock/backends"
)

// A Waiter is a run that waits for a lock.
type Waiter struct {
	Run   backends.RunID `json:"run"`
	Host  string         `json:"host"`
	User  string         `json:"user"`
	PID   int            `json:"pid"`
	Label string         `json:"label,omitempty"`
	// Shared is true for a reader.
	Shared bool `json:"shared,omitempty"`
	// For is set for a guest. It is the name of the job that needs this lock too.
	For string `json:"for,omitempty"`
	// Since is when it began to wait.
	Since time.Time `json:"since"`
}

// A Place is a waiter's entry in the queue.
type Place struct {
	Waiter
	// ProcessID is as in a [backends.Lease].
	ProcessID   string `json:"tenant,omitempty"`
	Slots       int    `json:"slots"`
	IgnorePause bool   `json:"ignore_pause,omitempty"`
	// The place lasts for Term from when it was Renewed, by its host's clock.
	Renewed time.Time     `json:"renewed"`
	Term    time.Duration `json:"term_ns"`
	extensible
}

// A Queue is the note of the runs that wait for a lock.
type Queue struct {
	Format int     `json:"format"`
	Places []Place `json:"places,omitempty"` // the first in line first
	extensible
}

// DecodeQueue takes a damaged note for an empty one. Its waiters join again.
func DecodeQueue(note backends.Note) (Queue, error) {
	q, _, err := decode(note.Text, func(q Queue) int { return q.Format })
	return q, cmp.Or(note.Err, err)
}

// Encode gives an empty note if there is nothing to remember.
func (q *Queue) Encode() ([]byte, error) {
	if len(q.Places) == 0 && q.Unknown.object == "" {
		return nil, nil
	}
	q.Format = format
	return jsonLine(q)
}
