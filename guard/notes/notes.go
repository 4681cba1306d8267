// Package notes reads and writes the texts that are stored beside a lock's records: its history, its
// count of skips, its schedule, and pauses. Each is a stored format; see docs/formats.md. The package does no I/O.
package notes

import (
	"bytes"
	"encoding/json"
	"errors"
)

// format is the version of each kind.
const format = 1

// ErrNewer is for a note in a later format, which must be left alone.
var ErrNewer = errors.New("a later runlock has written the lock's notes; upgrade runlock")

// A decoded is a note whose first line is JSON.
type decoded[T any] struct {
	head T
	rest []byte
	// damaged is true if the first line makes no sense. The note then reads as empty, so the next write mends it.
	damaged bool
}

func decode[T any](text []byte, formatOf func(T) int) (decoded[T], error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return decoded[T]{}, nil
	}
	line, rest, _ := bytes.Cut(text, []byte("\n"))
	var head T
	if json.Unmarshal(line, &head) == nil && formatOf(head) == format {
		return decoded[T]{head: head, rest: rest}, nil
	}
	var version struct{ Format float64 }
	if json.Unmarshal(line, &version) == nil && version.Format > format {
		return decoded[T]{}, ErrNewer
	}
	return decoded[T]{damaged: true}, nil
}

func jsonLine[T any](value T) ([]byte, error) {
	line, err := json.Marshal(value)
	return append(line, '\n'), err
}
