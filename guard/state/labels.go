package state

import (
	"context"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/system"
)

func (s *Store) labelsKey() backends.NoteKey {
	return backends.NoteKey{Name: s.Name, Kind: backends.LabelsNote}
}

// Labels returns none if they cannot be read.
func (s *Store) Labels(ctx context.Context) notes.Labels {
	read := s.readNotes(ctx, system.StoreTime, s.labelsKey())
	labels, _ := notes.DecodeLabels(read[0].Text)
	return labels
}

// ShowLabels gives each of the holders its label.
func (s *Store) ShowLabels(ctx context.Context, holders []backends.LockStatus) {
	if len(holders) > 0 {
		labels := s.Labels(ctx)
		labels.Show(holders)
	}
}

// storeLabel must come after the history has been told of the slot's last run, whose label it replaces.
func (s *Store) storeLabel(ctx context.Context, claim backends.Claim) {
	if !s.keepsNotes() || (s.Label == "" && !s.Dir.Known()) {
		return
	}
	change := func(text []byte) ([]byte, error) {
		labels, err := notes.DecodeLabels(text)
		if err != nil {
			return nil, err
		}
		labels.Set(claim, s.Label, s.Dir)
		return labels.Encode()
	}
	s.tellHistoryFailed(system.BoundedDo(ctx, s.m, system.StoreTime, func(ctx context.Context) error {
		return s.backend.Amend(ctx, backends.Amendment{Key: s.labelsKey(), Change: change})
	}))
}
