package mkdir

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"runlock/backends/internal/filename"
	"runlock/guard"
)

func (b *backend) Inspect(_ context.Context, name string) ([]guard.Sighting, error) {
	if err := filename.RefusePath(name); err != nil {
		return nil, err
	}
	if _, err := os.Stat(b.dir); err != nil {
		return nil, b.explain(err)
	}
	return b.inspectSlots(b.nameDir(name), name)
}

func (b *backend) InspectAll(context.Context) ([]guard.Sighting, error) {
	entries, err := os.ReadDir(b.dir)
	if err != nil {
		return nil, b.explain(err)
	}
	var seen []guard.Sighting
	for _, entry := range entries {
		stem, ok := strings.CutSuffix(entry.Name(), dirSuffix)
		if !ok || !entry.IsDir() {
			continue
		}
		slots, err := b.inspectSlots(b.dir+"/"+entry.Name(), stem)
		if err != nil {
			return nil, err
		}
		for _, s := range slots {
			// Only the record knows the name behind a hashed stem.
			if s.Record != nil && filename.Stem(s.Record.Name) == stem {
				s.Name = s.Record.Name
			}
			seen = append(seen, s)
		}
	}
	return seen, nil
}

func (b *backend) inspectSlots(dir, name string) (seen []guard.Sighting, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !isGone(err) {
		return nil, b.explain(err)
	}
	for _, entry := range entries {
		slot, _ := strconv.Atoi(entry.Name())
		if slot < 1 || slot > guard.MaxSlots {
			continue
		}
		s, err := b.sight(place(dir + "/" + entry.Name()))
		if err != nil {
			return nil, b.explain(err)
		}
		s.Key = guard.Key{Name: name, Slot: slot}
		seen = append(seen, s)
	}
	return seen, nil
}

func (b *backend) sight(p place) (s guard.Sighting, err error) {
	// Opening the directory has an NFS client drop what it remembers of the names in it.
	if dir, err := os.Open(string(p)); err == nil {
		_ = dir.Close()
	}
	record, err := b.load(p)
	if s.RecordErr = err; err == nil {
		s.Record = &record
	}
	t, err := p.current()
	if errors.Is(err, errVacant) {
		return s, nil
	}
	if s.Held = err == nil && !p.lapsed(t); s.Held {
		s.Recorded = s.Record != nil && s.Record.Run == t.run
		s.Stranger.Run = t.run
	}
	return s, err
}

// lapsed reports whether a token has expired for certain. A listing may be stale, so the token must
// also prove to be still there, by a change that has to reach the server.
func (p place) lapsed(t token) bool {
	now, err := p.clock()
	return err == nil && t.expired(now) && unix.Utimes(p.path(t), nil) == nil
}
