package backends

import (
	"context"
	"fmt"
)

// MaxNoteBytes is far more than a note takes. No backend reads more of one.
const MaxNoteBytes = 1 << 20

// A NoteStore keeps short texts beside the records: a lock's history, its count of skips, and pauses. Their
// formats are guard's. The caller need not hold the lock. A backend whose [Terms] have NoStore keeps none.
type NoteStore interface {
	// Notes returns a note for each key. With brief, the first line of each is enough.
	// An error means that the store cannot be read, and keeps a run from starting.
	Notes(ctx context.Context, keys []NoteKey, brief bool) ([]Note, error)
	// Amend replaces a note, in one atomic step, with what change makes of it. It may call change again if
	// someone else was quicker, and writes nothing if change returns the text as it was, or an error.
	// If others keep it from its turn until ctx is about to end, it returns [ErrBusy], and has written nothing.
	Amend(ctx context.Context, key NoteKey, durable bool, change func(text []byte) ([]byte, error)) error
}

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

// A Note is lines of text, which a backend may pad with blank lines. One that was never written is empty.
type Note struct {
	Text []byte
	// Err is a fault of this note's file alone, such as its permissions. It blocks no job.
	Err error
	// Exists is true if the note has a file or a row, which may be empty.
	Exists bool
}

// CheckNoteSize is for a note in a database, which only someone else's write can make too long.
func CheckNoteSize(key NoteKey, text []byte) error {
	if len(text) <= MaxNoteBytes {
		return nil
	}
	return fmt.Errorf("the %s of %q has over %d MiB; delete that row of runlock_note", key.Kind, key.Name, MaxNoteBytes>>20)
}
