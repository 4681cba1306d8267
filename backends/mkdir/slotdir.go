//go:build unix

package mkdir

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"runlock/backends"
)

const (
	heldDir = "held"
	// Entries with these prefixes are temporary. The next holder removes any that are left.
	scratchPrefix = "new-"
	trashPrefix   = "old-"
)

var errNoToken = errors.New("there is no token")

// A slotDir is the directory of one lock.
type slotDir struct{ dir }

func uniqueName(prefix string) string { return fmt.Sprintf("%s%016x", prefix, rand.Uint64()) }

// current returns the token in "held". A listing made during a renewal may show two; it takes the
// later.
func (s slotDir) current() (latest token, err error) {
	var names []string
	err = s.within(heldDir, func(held dir) (err error) {
		names, err = held.names()
		return err
	})
	empty := err == nil && len(names) == 0
	if empty || isGone(err) {
		return latest, errNoToken
	}
	for _, name := range names {
		if t, ok := parseToken(name); ok && t.expiry.After(latest.expiry) {
			latest = t
		}
	}
	if err == nil && latest.run == "" {
		path := s.pathOf(heldDir + "/" + names[0])
		err = fmt.Errorf("%q is not runlock's and blocks the lock; remove it", path)
	}
	return latest, err
}

// swapToken is the one way in which a token is renewed or changes hands.
func (s slotDir) swapToken(from, to token) error {
	return s.within(heldDir, func(held dir) error { return held.rename(from.String(), to.String()) })
}

// touchToken finds out whether a token is still there, by a change that has to reach the server.
func (s slotDir) touchToken(t token) error {
	return s.within(heldDir, func(held dir) error { return held.within(t.String(), dir.touch) })
}

// scratchDir makes a new directory, and reads the file system's clock from it.
func (s slotDir) scratchDir() (name string, now time.Time, err error) {
	name = uniqueName(scratchPrefix)
	if err := s.mkdir(name); err != nil {
		return "", now, err
	}
	stat, err := s.stat(name)
	return name, time.Unix(stat.Mtim.Unix()), err
}

// clock returns the file system's time.
func (s slotDir) clock() (now time.Time, err error) {
	for range attempts {
		var scratch string
		scratch, now, err = s.scratchDir()
		if err == nil {
			_ = s.rmdir(scratch)
		}
		if scratch == "" || !isGone(err) { // a new holder may have swept it away
			break
		}
	}
	return now, err
}

// sweep removes what killed runs have left. It may also catch a live contender's scratch directory,
// so it moves each aside first: emptied where it stands, it could still be renamed to "held".
func (s slotDir) sweep() {
	names, _ := s.names()
	for _, name := range names {
		switch {
		case strings.HasPrefix(name, trashPrefix):
			s.removeAll(name, maxDepth)
		case strings.HasPrefix(name, scratchPrefix):
			trash := uniqueName(trashPrefix)
			if err := s.rename(name, trash); err == nil {
				s.removeAll(trash, maxDepth)
			}
		}
	}
}

// serial keeps this process from making the same token twice.
var serial atomic.Uint64

// A token says who holds a lock, and until when by the file system's clock. Its text is a stored
// format.
type token struct {
	run    backends.RunID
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
