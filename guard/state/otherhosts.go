package state

import (
	"context"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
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
	history, err := system.Bounded(ctx, s.m, system.AnswerTime, func(ctx context.Context) (notes.History, error) {
		read, err := s.notes.Notes(ctx, []backends.NoteKey{s.historyKey()}, false)
		if err != nil {
			return notes.History{}, err
		}
		history, _ := decodeHistory(read[0]) // one that is damaged or closed blocks no job
		if last, err := s.backend.Load(ctx, key); err == nil {
			history.AddMissing(last)
		}
		return history, nil
	})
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
