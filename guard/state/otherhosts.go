package state

import (
	"context"
	"time"

	"runlock/backends"
	"runlock/guard/system"
)

const (
	// otherHostWithin is how recent another host's run must be to show that the host still has the job.
	otherHostWithin = 24 * time.Hour
	// thisHostWithin tells a host that takes turns with it from one to which the job has moved back.
	thisHostWithin = 7 * otherHostWithin
)

// AlternatingHost returns a host that has recently run the job between an earlier run of this host and
// now, or nothing. A job that has moved here has no such earlier run.
func (s *Store) AlternatingHost(ctx context.Context, key backends.Key) (string, error) {
	query := backends.Query{Key: key, Record: true, Notes: []backends.NoteKey{s.noteKey(backends.HistoryNote)}}
	state, err := s.read(ctx, system.AnswerTime, query)
	history, _ := decodeHistory(state.Notes[0]) // one that is damaged or closed blocks no job
	if state.RecordErr == nil {
		history.AddMissing(state.Record)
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
	return "", err
}
