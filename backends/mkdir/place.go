package mkdir

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"runlock/guard"
)

// Entries with these prefixes are nobody's for long. The next holder removes them.
const (
	scratchPrefix = "new-"
	trashPrefix   = "old-"
)

var errVacant = errors.New("there is no token")

// serial keeps this process from making the same token twice.
var serial atomic.Uint64

// A token says who holds a lock, and until when by the file system's clock. Its text is a stored format.
type token struct {
	run    guard.RunID
	serial uint64
	expiry time.Time
}

func (t token) String() string { return fmt.Sprintf("%s-%d-%d", t.run, t.serial, t.expiry.UnixMilli()) }

func (t token) expired(now time.Time) bool { return now.UnixMilli() > t.expiry.UnixMilli() }

func parseToken(name string) (t token, ok bool) {
	var expiry int64
	_, err := fmt.Sscanf(name, "%16s-%d-%d", &t.run, &t.serial, &expiry)
	t.expiry = time.UnixMilli(expiry)
	return t, err == nil && t.String() == name
}

// A junkError reports an entry of "held" that no runlock made. It would block the lock for ever.
type junkError struct{ path string }

func (e *junkError) Error() string {
	return fmt.Sprintf("%q is not runlock's and blocks the lock; remove it", e.path)
}

// A place is the directory of one lock.
type place string

func (p place) entry(name string) string { return string(p) + "/" + name }
func (p place) held() string             { return p.entry("held") }
func (p place) path(t token) string      { return p.held() + "/" + t.String() }

func (p place) uniqueEntry(prefix string) string {
	return p.entry(fmt.Sprintf("%s%016x", prefix, rand.Uint64()))
}

// current returns the token in "held". A listing made during a renewal may show two; it takes the later.
func (p place) current() (latest token, err error) {
	entries, err := os.ReadDir(p.held())
	if isGone(err) || (err == nil && len(entries) == 0) {
		return latest, errVacant
	}
	for _, entry := range entries {
		if t, ok := parseToken(entry.Name()); ok && t.expiry.After(latest.expiry) {
			latest = t
		}
	}
	if err == nil && latest.run == "" {
		err = &junkError{p.held() + "/" + entries[0].Name()}
	}
	return latest, err
}

// scratchDir makes a new directory, and reads the file system's clock from it.
func (p place) scratchDir() (path string, now time.Time, err error) {
	path = p.uniqueEntry(scratchPrefix)
	if err := os.Mkdir(path, 0o777); err != nil {
		return "", now, err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return "", now, orMoved(err)
	}
	return path, info.ModTime(), nil
}

// clock returns the file system's time.
func (p place) clock() (now time.Time, err error) {
	for range attempts {
		var path string
		if path, now, err = p.scratchDir(); err == nil {
			_ = syscall.Rmdir(path)
		}
		if !errors.Is(err, errMoved) {
			break
		}
	}
	return now, err
}

// sweep removes what killed runs have left. It may also catch a live contender's scratch directory,
// so it moves each aside first: emptied where it stands, it could still be renamed to "held".
func (p place) sweep() {
	entries, _ := os.ReadDir(string(p))
	for _, entry := range entries {
		path := p.entry(entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), trashPrefix):
			_ = os.RemoveAll(path)
		case strings.HasPrefix(entry.Name(), scratchPrefix):
			if trash := p.uniqueEntry(trashPrefix); rename(path, trash) == nil {
				_ = os.RemoveAll(trash)
			}
		}
	}
}
