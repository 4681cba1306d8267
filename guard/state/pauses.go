package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/system"
)

// pauseKeys returns the notes that can pause a name: the backend's, and its own.
func pauseKeys(name string) []backends.NoteKey {
	keys := []backends.NoteKey{{Kind: backends.PauseNote}, {Name: name, Kind: backends.PauseNote}}
	return slices.Compact(keys)
}

// decodePauses takes notes that begin with those of pauseKeys. It passes over a file that is damaged or
// closed, or else whoever can make one could block every job. Status reports such a file.
func decodePauses(name string, read []backends.Note, now time.Time) (pauses []notes.Pause, _ error) {
	for i, key := range pauseKeys(name) {
		more, err := notes.DecodePauses(key.Name, read[i], now)
		switch {
		case isStoreError(err):
			return nil, err
		case errors.Is(err, notes.ErrNewer):
			return nil, fmt.Errorf("cannot tell whether %q is paused: %w", name, err)
		}
		pauses = append(pauses, more.Current...)
	}
	return pauses, nil
}

// Pauses returns those that hold for the name.
func (s *Store) Pauses(ctx context.Context) ([]notes.Pause, error) {
	read := s.readNotes(ctx, system.AnswerTime, pauseKeys(s.Name)...)
	return decodePauses(s.Name, read, s.m.Wall())
}

// SetPause begins a pause of one host, or of all if host is empty. It replaces an earlier one of that host.
// A length of zero ends that pause instead, and without a host also those of single hosts.
// The backend must keep notes.
func (s *Store) SetPause(ctx context.Context, host string, length time.Duration, reason string) error {
	now, by := s.m.Wall(), s.caller()
	change := func(text []byte) ([]byte, error) {
		pauses, err := notes.DecodePauses(s.Name, backends.Note{Text: text}, now)
		if err != nil {
			return nil, err
		}
		if length == 0 {
			pauses.Resume(host, now)
		} else {
			pauses.Begin(notes.Pause{
				Since:  now.UTC(),
				Until:  now.Add(length).UTC(),
				Host:   host,
				By:     by,
				Reason: reason,
			})
		}
		return pauses.Encode()
	}
	amendment := backends.Amendment{Key: s.noteKey(backends.PauseNote), Change: change, Durable: true}
	return s.amendWithin(ctx, system.AnswerTime, amendment)
}
