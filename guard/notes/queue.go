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
}

type queueNote struct {
	Format int     `json:"format"`
	Places []Place `json:"places"`
}

// DecodeQueue returns the places, the first in line first. A damaged note has none, and its waiters join again.
func DecodeQueue(note backends.Note) ([]Place, error) {
	stored, err := decode(note.Text, func(n queueNote) int { return n.Format })
	return stored.head.Places, cmp.Or(note.Err, err)
}

// EncodeQueue gives an empty note if nobody waits.
func EncodeQueue(places []Place) ([]byte, error) {
	if len(places) == 0 {
		return nil, nil
	}
	return jsonLine(queueNote{format, places})
}
