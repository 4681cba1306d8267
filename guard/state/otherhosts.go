package state

import (
	"time"
)

const (
	// otherHostWithin is how recent another host's run must be to show that the host still has the job.
	otherHostWithin = 24 * time.Hour
	// thisHostWithin tells a host that takes turns with it from one to which the job has moved back.
	thisHostWithin = 7 * otherHostWithin
)

// AlternatingHost returns a host that has recently run the job between an earlier run of this host and
// now, or nothing. A job that has moved here has no such earlier run.
func (s *Store) AlternatingHost(snapshot Snapshot) (string, error) {
	history, err := decodeHistory(snapshot.history)
	if isStoreError(err) { // a history that is damaged or closed blocks no job
		return "", err
	}
	if snapshot.recordErr == nil {
		history.AddMissing(snapshot.record)
	}
	self, now := s.m.Self().Host, s.m.Wall()
	var other string
	for run := range history.Entries() { // newest first
		switch age := now.Sub(run.Time()); {
		case run.Host != self && age < otherHostWithin:
			other = run.Host
		case run.Host == self && age < thisHostWithin && other != "":
			return other, nil
		}
	}
	return "", nil
}
