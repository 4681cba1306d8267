package notes

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"runlock/backends"
)

// keptEnded is how many ended pauses a note remembers.
const keptEnded = 8

// A Pause keeps new runs from starting.
type Pause struct {
	Until  time.Time `json:"until"`
	Host   string    `json:"host,omitempty"` // the only one that it covers, if any
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
	// All is true if it covers every lock of the backend.
	All bool `json:"-"`
	// Since is zero if the stored pause lacks it.
	Since time.Time `json:"since,omitzero"`
	extensible
}

// Covers reports whether the pause holds on a host. A name without a domain matches that name in any domain.
func (p Pause) Covers(host string) bool {
	return p.Host == "" || includes(p.Host, host) || includes(host, p.Host)
}

// includes reports whether a name stands for every host that another does.
func includes(name, other string) bool {
	short, _, _ := strings.Cut(other, ".")
	return strings.EqualFold(name, other) || strings.EqualFold(name, short)
}

// A Span is the time for which all hosts were paused.
type Span struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	extensible
}

// Pauses is the note of the pauses of one name, or of the whole backend.
type Pauses struct {
	Format  int     `json:"format"`
	Current []Pause `json:"pauses"`
	// Ended has the last pauses of all hosts, oldest first. After one, a job gets time to run again.
	Ended []Span `json:"ended,omitempty"`
	// Damaged is true if the note was not empty, but nothing could be read from it.
	Damaged bool `json:"-"`
	extensible
}

// DecodePauses reads the note of a name as of the given time. The empty name has the backend's.
func DecodePauses(name string, note backends.Note, now time.Time) (Pauses, error) {
	p, damaged, err := decode(note.Text, func(p Pauses) int { return p.Format })
	p.Damaged = damaged
	p.end(now, func(pause Pause) bool { return !pause.Until.After(now) })
	for i := range p.Current {
		p.Current[i].All = name == ""
	}
	return p, cmp.Or(note.Err, err)
}

// Begin adds a pause. It replaces those that it includes, and continues one of all hosts.
func (p *Pauses) Begin(pause Pause) {
	for _, earlier := range p.Current {
		if earlier.Host == pause.Host && !earlier.Since.IsZero() {
			pause.Since = earlier.Since
		}
	}
	p.Current = slices.DeleteFunc(p.Current, func(earlier Pause) bool { return includes(pause.Host, earlier.Host) })
	p.Current = append(p.Current, pause)
}

// Resume ends all pauses, or those that cover no other host than the given one.
func (p *Pauses) Resume(host string, now time.Time) {
	p.end(now, func(pause Pause) bool { return host == "" || includes(host, pause.Host) })
}

func (p *Pauses) end(now time.Time, isOver func(Pause) bool) {
	for _, pause := range p.Current {
		if isOver(pause) && pause.Host == "" && !pause.Since.IsZero() {
			until := slices.MinFunc([]time.Time{pause.Until, now}, time.Time.Compare)
			p.Ended = append(p.Ended, Span{Since: pause.Since, Until: until.UTC()})
		}
	}
	p.Ended = p.Ended[max(0, len(p.Ended)-keptEnded):]
	p.Current = slices.DeleteFunc(p.Current, isOver)
}

// Encode gives an empty note if there is nothing to remember.
func (p *Pauses) Encode() ([]byte, error) {
	if len(p.Current)+len(p.Ended) == 0 && p.Unknown.object == "" {
		return nil, nil
	}
	p.Format = format
	return jsonLine(p)
}
