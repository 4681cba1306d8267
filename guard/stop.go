package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// settleTime is how long a holder may take to show that it is a runlock: between taking the
	// lock and writing its record, it looks like any stranger.
	settleTime = recordTime + 500*time.Millisecond
	// repostInterval is how often a request to stop is repeated.
	repostInterval = 500 * time.Millisecond
)

// A StrangerError reports a holder that cannot be asked to stop.
type StrangerError struct {
	Holder Sighting
}

func (e *StrangerError) Error() string { return "the holder is " + ErrStranger.Error() }

// Stop has every holder of a name end its job, and returns when those runs have let go.
func Stop(ctx context.Context, backend Backend, name string) error {
	if terms := backend.Terms(); terms.NoStore != nil && !terms.StopsUnrecorded {
		return fmt.Errorf("stop needs the run record: %w", terms.NoStore)
	}
	seen, err := Status(ctx, backend, name)
	if err != nil {
		return err
	}
	if len(seen) == 0 {
		return fmt.Errorf("no lock %q was ever seen in %s; check the name, the backend flags and the user", name, backend.Where())
	}
	return evict(ctx, backend, slices.DeleteFunc(seen, func(s Sighting) bool { return !s.Held }), ByStop)
}

// An eviction follows one slot until the run that was asked to stop has left it.
type eviction struct {
	asked  *Sighting // the holder that got the request
	posted time.Time
}

// evict asks the given holders of one name to stop, and waits until they have let go.
// A holder that cannot be asked is reported after the others are gone.
func evict(ctx context.Context, backend Backend, seen []Sighting, reason StopReason) (refused error) {
	pending := map[int]*eviction{}
	for _, s := range seen {
		pending[s.Slot] = &eviction{}
	}
	settled := time.Now().Add(settleTime)
	for pause := firstPoll; ; pause = min(2*pause, lastPoll/2) {
		remaining := map[int]*eviction{}
		for _, s := range seen {
			e := pending[s.Slot]
			if e == nil || e.over(s) {
				continue
			}
			switch err := e.post(ctx, backend, s, reason); {
			case err == nil, errors.Is(err, ErrStranger) && time.Now().Before(settled):
				remaining[s.Slot] = e
			case errors.Is(err, ErrStranger):
				refused = cmp.Or(refused, unaskable(s))
			default:
				refused = cmp.Or(refused, err)
			}
		}
		if pending = remaining; len(pending) == 0 {
			return refused
		}
		err := sleep(ctx, pause)
		if err == nil {
			seen, err = inspect(ctx, backend, seen[0].Name)
		}
		if err != nil {
			return err
		}
	}
}

// over reports whether the slot is free or has a later holder.
func (e *eviction) over(s Sighting) bool {
	switch {
	case !s.Held:
		return true
	case e.asked == nil:
		return false
	case e.asked.Holder() == "":
		return s.Who().PID != e.asked.Who().PID
	case s.Holder() == "" && s.Record == nil:
		return false // with no record to read, the holder may well be the same
	}
	return s.Holder() != e.asked.Holder()
}

func (e *eviction) post(ctx context.Context, mailbox Mailbox, s Sighting, reason StopReason) error {
	if time.Since(e.posted) < repostInterval {
		return nil
	}
	err := boundedDo(ctx, recordTime, func(ctx context.Context) error { return mailbox.PostStop(ctx, s, reason) })
	if err != nil && e.asked == nil {
		return err
	}
	e.asked, e.posted = cmp.Or(e.asked, &s), time.Now()
	return nil
}

// unaskable blames the record where that is why the holder is not known.
func unaskable(s Sighting) error {
	if s.RecordErr != nil && !errors.Is(s.RecordErr, ErrNoRecord) && !errors.Is(s.RecordErr, ErrNoStore) {
		return fmt.Errorf("stopping a run needs its record: %w", s.RecordErr)
	}
	return &StrangerError{s}
}
