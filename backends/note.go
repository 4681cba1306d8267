package backends

import (
	"bytes"
	"fmt"
)

// MaxNoteBytes is far more than a note takes. No backend reads more of one.
const MaxNoteBytes = 1 << 20

// A NoteKey identifies a note. All slots of a name share their notes. The empty name stands for the whole backend.
type NoteKey struct {
	Name string
	Kind NoteKind
}

// A NoteKind is a word that a backend may use in a file's name. Its values are stored.
type NoteKind string

// The kinds of note.
const (
	HistoryNote  NoteKind = "history"
	SkipsNote    NoteKind = "skips"
	PauseNote    NoteKind = "pause"
	ScheduleNote NoteKind = "schedule"
	QueueNote    NoteKind = "queue"
	LabelsNote   NoteKind = "labels"
)

// NoteKinds lists every kind, for a backend that has to name each to erase it.
func NoteKinds() []NoteKind {
	return []NoteKind{HistoryNote, SkipsNote, PauseNote, ScheduleNote, QueueNote, LabelsNote}
}

// A Note is a short text that is stored beside the records, such as a lock's history. Its format is guard's.
// A backend may pad it with blank lines. One that was never written is empty.
type Note struct {
	Text []byte
	// Err is a fault of this note's file alone, such as its permissions. It blocks no job.
	Err error
	// Exists is true if the note has a file or a row, which may be empty.
	Exists bool
	// Version is set if the text is whole, and the backend can amend the note without reading it again.
	Version int64
}

// An Amendment is a change of one note.
type Amendment struct {
	Key NoteKey
	// Change makes the new text from the stored one. It is called again if someone else was quicker.
	// Nothing is written if it returns the text as it was, or an error.
	Change func(text []byte) ([]byte, error)
	// Durable has the new text outlast a power cut.
	Durable bool
	// Seen is the note as the caller has read it earlier, if it has.
	Seen Note
}

// ChangeSeen returns the text to write if the note still has the version that was seen. It is not ok if there
// is no such version, or nothing to write: only a write shows that an earlier reading still holds.
func (a Amendment) ChangeSeen() (text []byte, ok bool) {
	if a.Seen.Version == 0 {
		return nil, false
	}
	text, err := a.Change(a.Seen.Text)
	return text, err == nil && !bytes.Equal(text, a.Seen.Text)
}

// CheckNoteSize is for a note in a database, which only someone else's write can make too long.
func CheckNoteSize(key NoteKey, text []byte) error {
	if len(text) <= MaxNoteBytes {
		return nil
	}
	return fmt.Errorf("the %s of %q has over %d MiB; delete that row of runlock_note", key.Kind, key.Name, MaxNoteBytes>>20)
}
