package state

import (
	"context"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/system"
	"runlock/internal/limit"
)

// Labels returns none if they cannot be read.
func (s *Store) Labels(ctx context.Context) notes.Labels {
	read := s.readNotes(ctx, system.StoreTime, s.noteKey(backends.LabelsNote))
	labels, _ := notes.DecodeLabels(read[0].Text)
	return labels
}

// ShowLabels gives each of the holders its label.
func (s *Store) ShowLabels(ctx context.Context, holders []backends.LockStatus) {
	if len(holders) > 0 {
		s.Labels(ctx).Show(holders)
	}
}

// storeLabel must come after the history has been told of the slot's last run, whose label it replaces.
func (s *Store) storeLabel(ctx context.Context, claim backends.Claim) {
	if !s.keepsNotes() || (s.Label == "" && !s.Dir.Known()) {
		return
	}
	change := func(text []byte) ([]byte, error) { return notes.SetLabel(text, claim, s.Label, s.Dir) }
	amendment := backends.Amendment{Key: s.noteKey(backends.LabelsNote), Change: change}
	s.tellHistoryFailed(s.amendWithin(ctx, system.StoreTime, amendment))
}

// NoteStopper tells the holders who is about to ask them to stop. They stop whether or not that works.
func (s *Store) NoteStopper(ctx context.Context, seen []backends.LockStatus) {
	var runs []backends.RunID
	for _, slot := range seen {
		if slot.Held && slot.Holder() != "" {
			runs = append(runs, slot.Holder())
		}
	}
	if len(runs) == 0 || !s.keepsNotes() {
		return
	}
	by := s.caller()
	if person := s.m.Getenv("SUDO_USER"); person != "" {
		by += " (" + limit.Shorten(person) + ")"
	}
	change := func(text []byte) ([]byte, error) { return notes.SetStopper(text, by, runs) }
	_ = s.amendWithin(ctx, system.StoreTime/2, backends.Amendment{Key: s.noteKey(backends.LabelsNote), Change: change})
}

// caller returns USER@HOST.
func (s *Store) caller() string {
	self := s.m.Self()
	return self.User + "@" + self.Host
}
