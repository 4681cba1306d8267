// Package recordfile is the format of run records and stop requests in files: a JSON object on a
// line each.
package recordfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
	"time"

	"runlock/backends"
)

const (
	format = 1
	// maxBytes is far more than a record takes, and keeps a foreign file from filling memory.
	maxBytes = 64 << 10
)

type record struct {
	Format  int            `json:"format"`
	Name    string         `json:"name"`
	Slot    int            `json:"slot"`
	Run     backends.RunID `json:"run"`
	Host    string         `json:"host"`
	User    string         `json:"user"`
	PID     int            `json:"pid"`
	Program string         `json:"program"`
	Started time.Time      `json:"started"`
	Ended   time.Time      `json:"ended,omitzero"`
	Exit    *int           `json:"exit,omitempty"`
	Window  time.Time      `json:"window,omitzero"`
}

type stopRequest struct {
	Stop backends.StopReason `json:"stop"`
	Run  backends.RunID      `json:"run"`
}

// Read returns as much of a file as a record and its stop requests can take.
func Read(f io.ReaderAt) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(f, 0, maxBytes))
}

// Encode returns a record's line.
func Encode(r backends.Record) ([]byte, error) {
	stored := record{
		Format:  format,
		Name:    r.Name,
		Slot:    r.Slot,
		Run:     r.Run,
		Host:    r.Host,
		User:    r.User,
		PID:     r.PID,
		Program: r.Program,
		Started: r.Started.UTC(),
		Ended:   r.Ended.UTC(),
		Window:  r.Window.UTC(),
	}
	if !r.Ended.IsZero() {
		stored.Exit = &r.Exit
	}
	line, err := json.Marshal(stored)
	return append(line, '\n'), err
}

// Decode reads the record at the start of data, which came from the file at path.
func Decode(path string, data []byte) (backends.Record, error) {
	if len(data) == 0 {
		return backends.Record{}, backends.ErrNoRecord
	}
	var stored record
	err := json.NewDecoder(bytes.NewReader(data)).Decode(&stored)
	if err != nil || stored.Format != format || stored.Run == "" || stored.Started.IsZero() {
		return backends.Record{}, whyUnreadable(path, data)
	}
	r := backends.Record{
		Claim: backends.Claim{Key: backends.Key{Name: stored.Name, Slot: stored.Slot}, Run: stored.Run},
		Process: backends.Process{
			Host:    stored.Host,
			User:    stored.User,
			PID:     stored.PID,
			Program: stored.Program,
			Started: stored.Started,
		},
		Ended:  stored.Ended,
		Window: stored.Window,
	}
	if stored.Exit != nil {
		r.Exit = *stored.Exit
	}
	return r, nil
}

// whyUnreadable reads the version by itself, since a later format may give any other field another
// type.
func whyUnreadable(path string, data []byte) error {
	var version struct {
		Format float64 `json:"format"`
	}
	if json.NewDecoder(bytes.NewReader(data)).Decode(&version) == nil && version.Format > format {
		return fmt.Errorf("%w (%v, in %q); upgrade runlock", backends.ErrNewerRecord, version.Format, path)
	}
	return fmt.Errorf("%w: %q is damaged", backends.ErrNoRecord, path)
}

// EncodeStop returns the line that asks a run to stop.
func EncodeStop(run backends.RunID, reason backends.StopReason) []byte {
	line, _ := json.Marshal(stopRequest{reason, run}) // two strings cannot fail
	return append(line, '\n')
}

// FindStop returns the reason from the first line of data that asks the given run to stop, if one does.
func FindStop(data []byte, run backends.RunID) backends.StopReason {
	for line := range bytes.Lines(data) {
		var request stopRequest
		if json.Unmarshal(line, &request) == nil && request.Run == run && request.Stop != "" {
			return request.Stop
		}
	}
	return ""
}

// EncodeReplacer returns the line that names the last run to ask for a lock with --replace.
func EncodeReplacer(run backends.RunID) []byte { return []byte(run + "\n") }

// DecodeReplacer returns nothing for a file that is missing or damaged.
func DecodeReplacer(data []byte) backends.RunID {
	line, _, _ := bytes.Cut(data, []byte("\n"))
	if _, err := strconv.ParseUint(string(line), 16, 64); err != nil {
		return ""
	}
	return backends.RunID(line)
}

// maxNoteBytes is far more than a note takes.
const maxNoteBytes = 1 << 20

// ReadNote returns a note's text, or with brief its first line.
func ReadNote(f *os.File, brief bool) ([]byte, error) {
	r := io.NewSectionReader(f, 0, maxNoteBytes)
	if !brief {
		var text bytes.Buffer
		if size, err := f.Seek(0, io.SeekEnd); err == nil {
			text.Grow(int(min(size, maxNoteBytes)) + bytes.MinRead)
		}
		_, err := text.ReadFrom(r)
		return text.Bytes(), err
	}
	line, err := bufio.NewReader(r).ReadBytes('\n')
	if err == io.EOF {
		err = nil
	}
	return line, err
}

// AllLocks begins the file name of a note on the whole backend. No lock's file has such a name,
// since it lacks the lock's suffix.
const AllLocks = "all"

// SyncAndClose makes the entries of a directory outlast a power cut, where its file system offers that.
func SyncAndClose(dir *os.File) error {
	defer func() { _ = dir.Close() }()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
