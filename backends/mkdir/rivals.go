//go:build unix

package mkdir

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"runlock/backends"
	"runlock/backends/internal/filename"
)

// rivals must not go by a cache, as Inspect may. So it writes to each directory before it lists it.
func (b *backend) rivals(key backends.Key) (map[int]bool, error) {
	if err := filename.RefusePath(key.Name); err != nil {
		return nil, err
	}
	held := map[int]bool{}
	var now time.Time
	err := b.inSharedDir(func(top dir) error {
		return top.within(nameDir(key.Name), func(slots dir) error {
			entries, err := slots.currentNames()
			for _, number := range entries {
				slot, _ := strconv.Atoi(number)
				if slot < 1 || slot > backends.LastReader || !key.HasRival(slot) {
					continue
				}
				err := slots.within(number, func(d dir) (err error) {
					held[slot], err = slotDir{d}.isHeld(&now)
					return err
				})
				if err != nil && !isGone(err) {
					return err
				}
			}
			return err
		})
	})
	if isGone(err) {
		return nil, nil
	}
	return held, b.explain(err)
}

// currentNames first changes the directory's times, which makes a client drop its listing.
func (d dir) currentNames() ([]string, error) {
	_ = d.touch() // a user who may not do that cannot take the lock either
	return d.names()
}

// isHeld takes the file system's time as [slotDir.hasExpired] does.
func (s slotDir) isHeld(now *time.Time) (bool, error) {
	names, err := s.currentNames()
	if err != nil || !slices.Contains(names, heldDir) {
		return false, err
	}
	t, err := s.current() // a token from a cache counts as held
	if errors.Is(err, errNoToken) {
		return errors.Is(s.rmdir(heldDir), fs.ErrExist), nil // the server may have a token that the listing lacks
	}
	if err != nil {
		return false, err
	}
	expired, err := s.hasExpired(t, now)
	return !expired, err
}
