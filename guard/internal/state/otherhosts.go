package state

import (
	"context"
	"time"

	"runlock/backends"
	"runlock/guard/internal/notes"
	"runlock/guard/internal/system"
)

// recently is how far back runs show that several hosts use a lock.
const recently = 24 * time.Hour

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
	self, since := s.m.Self().Host, s.m.Wall().Add(-recently)
	var other string
	for run := range history.Entries() { // newest first
		switch {
		case run.Time().Before(since):
		case run.Host != self:
			other = run.Host
		case other != "":
			return other, nil
		}
	}
	return "", err
}
