package notes

import (
	"slices"

	"runlock/backends"
)

// Labels is the note that has, for each slot, the label and the directory of the last run that had
// one of them. It also has who has last run runlock stop. The record has no room for those.
type Labels struct {
	Format int        `json:"format"`
	Runs   []runLabel `json:"runs"`
	Stop   stopper    `json:"stop,omitzero"`
	extensible
}

type stopper struct {
	By   string           `json:"by"`
	Runs []backends.RunID `json:"runs"`
	extensible
}

type runLabel struct {
	Slot  int            `json:"slot"`
	Run   backends.RunID `json:"run"`
	Label string         `json:"label"`
	Dir   WorkDir        `json:"dir,omitzero"`
	extensible
}

// DecodeLabels takes a damaged note for an empty one.
func DecodeLabels(text []byte) (Labels, error) {
	labels, _, err := decode(text, func(l Labels) int { return l.Format })
	return labels, err
}

// Of returns the label of a run, if it is known.
func (l Labels) Of(run backends.RunID) string { return l.find(run).Label }

// DirOf returns the directory of a run, if it is known.
func (l Labels) DirOf(run backends.RunID) WorkDir { return l.find(run).Dir }

func (l Labels) find(run backends.RunID) runLabel {
	return first(l.Runs, func(r runLabel) bool { return r.Run == run })
}

// Show gives each lock the label of its holder, or else of its last run.
func (l Labels) Show(seen []backends.LockStatus) {
	for i, s := range seen {
		switch {
		case s.Held:
			seen[i].Label = l.Of(s.Holder())
		case s.Record != nil:
			seen[i].Label = l.Of(s.Record.Run)
		}
	}
}

// SetLabel returns the text of a note in which the label and the directory of the claim's slot are replaced.
func SetLabel(text []byte, claim backends.Claim, label string, dir WorkDir) ([]byte, error) {
	l, err := DecodeLabels(text)
	if err != nil {
		return nil, err
	}
	l.Format = format
	l.Runs = slices.DeleteFunc(l.Runs, func(r runLabel) bool { return r.Slot == claim.Slot })
	l.Runs = append(l.Runs, runLabel{Slot: claim.Slot, Run: claim.Run, Label: label, Dir: dir})
	return jsonLine(l)
}

// StopperOf returns who has asked a run to stop, if that is known.
func (l Labels) StopperOf(run backends.RunID) string {
	if slices.Contains(l.Stop.Runs, run) {
		return l.Stop.By
	}
	return ""
}

// SetStopper returns the text of a note that says who asks the runs to stop.
func SetStopper(text []byte, by string, runs []backends.RunID) ([]byte, error) {
	l, err := DecodeLabels(text)
	if err != nil {
		return nil, err
	}
	l.Format, l.Stop = format, stopper{By: by, Runs: runs}
	return jsonLine(l)
}
