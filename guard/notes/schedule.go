package notes

import (
	"bytes"
	"cmp"
	"errors"
	"time"

	"runlock/backends"
)

// ErrDamagedSchedule is for a reader. A run that has a schedule replaces the note.
var ErrDamagedSchedule = errors.New("its stored schedule is damaged; run the job once with --expect-at")

// A Schedule says when a job is fired.
type Schedule struct {
	// At is cron's five fields, an @ word, or systemd's calendar event, with no zone. It is empty for none.
	At string `json:"at"`
	// Zone is the name of a time zone, or a POSIX rule.
	Zone string `json:"zone"`
	// Within is how long after each firing a success is due.
	Within time.Duration `json:"within_ns"`
}

type scheduleNote struct {
	Format int `json:"format"`
	Schedule
	extensible
}

// DecodeSchedule returns a zero schedule for an empty note.
func DecodeSchedule(note backends.Note) (Schedule, error) {
	stored, damaged, err := decode(note.Text, func(n scheduleNote) int { return n.Format })
	cutShort := note.Exists && len(bytes.TrimSpace(note.Text)) == 0
	if damaged || cutShort {
		err = ErrDamagedSchedule
	}
	return stored.Schedule, cmp.Or(note.Err, err)
}

// Replace returns the text of a note with s in place of its schedule. That is never empty, since an
// empty note could not be told from one that was cut short.
func (s Schedule) Replace(text []byte) ([]byte, error) {
	note, _, err := decode(text, func(n scheduleNote) int { return n.Format })
	if err != nil {
		return nil, err
	}
	note.Format, note.Schedule = format, s
	return jsonLine(note)
}
