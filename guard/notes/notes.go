// Package notes reads and writes the texts that are stored beside a lock's records: its history, its
// count of skips, its schedule, queue and labels, and pauses. Each is a stored format; see docs/formats.md.
// The package does no I/O.
package notes

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// format is the version of each kind.
const format = 1

// ErrNewer is for a note in a later format, which must be left alone.
var ErrNewer = errors.New("a later runlock has written the lock's notes; upgrade runlock")

// decode reads the first line of a note. If that makes no sense, the note is damaged. It then reads as
// empty, so the next write mends it.
func decode[T any](text []byte, formatOf func(T) int) (_ T, damaged bool, _ error) {
	var head, empty T
	if len(bytes.TrimSpace(text)) == 0 {
		return empty, false, nil
	}
	line, _, _ := bytes.Cut(text, []byte("\n"))
	if unmarshal(line, &head) == nil && formatOf(head) == format {
		return head, false, nil
	}
	var version struct{ Format float64 }
	if json.Unmarshal(line, &version) == nil && version.Format > format {
		return empty, false, ErrNewer
	}
	return empty, true, nil
}

// first returns the zero value if no item matches.
func first[T any](items []T, matches func(T) bool) (item T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		item = items[i]
	}
	return item
}
