package backends

import (
	"time"

	"runlock/internal/clock"
)

// A LockStatus is what [Backend.Inspect] saw of one lock.
type LockStatus struct {
	Key
	Held bool
	// Record is nil if RecordErr tells why there is none.
	Record    *Record
	RecordErr error
	// Recorded is true if the holder is the run that Record describes.
	Recorded bool
	// Unrecorded is what the kernel or server tells of any other holder.
	Unrecorded UnrecordedHolder
	// Silent is how long ago the holder has renewed its lease, if it has missed heartbeats. See [SilenceOf].
	Silent time.Duration
	// Label is that of the holder, or else of the last run. A backend leaves it empty, and guard fills it in.
	Label string
	// For is set if the holder is a guest: it is the name of the job that needs this lock too. Guard fills it in.
	For string
}

// An UnrecordedHolder is a holder that no record describes, such as flock(1) or an application.
type UnrecordedHolder struct {
	Process
	Run     RunID  // if the lock itself names its holder
	Session uint64 // its connection ID, on a database server
	// Survivor is true for a process on this host that is left of a job whose runlock was killed.
	Survivor bool
	// Shared is true if it is known to have a shared lock, which others may have too.
	Shared bool
	// HeldFor is the best estimate of how long it has had the lock, or zero.
	HeldFor time.Duration
}

// Crashed reports whether the lock is free although its last run never recorded an end.
func (s LockStatus) Crashed() bool {
	return !s.Held && s.Record != nil && s.Record.Ended.IsZero()
}

// Who returns the holder of a held lock, and the last run of a free one.
func (s LockStatus) Who() Process {
	if s.Record == nil || (s.Held && !s.Recorded) {
		return s.Unrecorded.Process
	}
	return s.Record.Process
}

// Holder returns the run that holds the lock, or nothing if that is not known.
func (s LockStatus) Holder() RunID {
	if s.Recorded {
		return s.Record.Run
	}
	return s.Unrecorded.Run
}

// Age returns how long the holder has had the lock, or zero if that is not known.
func (s LockStatus) Age() time.Duration { return s.AgeAt(clock.Now()) }

// AgeAt is Age as of the given time.
func (s LockStatus) AgeAt(now time.Time) time.Duration {
	if s.Recorded {
		return max(0, now.Sub(s.Record.Started))
	}
	return s.Unrecorded.HeldFor
}

// SilenceOf returns the age of a lease if its holder has missed a heartbeat, and else zero. Any holder sends
// one at least every sixth of the term, and every 5 s.
func SilenceOf(term, left time.Duration) time.Duration {
	if age := term - left; age > min(term/3, 15*time.Second) {
		return age
	}
	return 0
}
