package guard

import (
	"context"
	"fmt"
	"time"

	"runlock/backends"
	"runlock/guard/acquire"
	"runlock/guard/event"
	"runlock/guard/inspect"
	"runlock/guard/state"
	"runlock/guard/system"
)

// A StopRequest describes one use of runlock stop.
type StopRequest struct {
	Name string
	// Wait is how long the holders get to let go. With zero they are only asked.
	Wait time.Duration
	// Observe is told if they take long. It must not block.
	Observe func(event.Event)

	simulated system.System
}

// Stop has every holder of a name end its job, and waits until those runs have let go. It returns the
// holders that were asked and are still there when the wait runs out.
func Stop(ctx context.Context, backend backends.Backend, req StopRequest) (remaining []backends.LockStatus, err error) {
	if terms := backend.Terms(); terms.NoStore != nil && !terms.StopsUnrecorded {
		return nil, fmt.Errorf("stop needs the run record: %w", terms.NoStore)
	}
	if err := checkName(req.Name); err != nil {
		return nil, err
	}
	m := system.On(req.simulated)
	seen, err := inspect.Look(ctx, m, backend, req.Name)
	if err != nil {
		return nil, err
	}
	if len(seen) == 0 {
		return nil, errNeverSeen(backend, req.Name)
	}
	state.Open(m, backend, state.Options{Name: req.Name}).NoteStopper(ctx, seen)
	return acquire.StopHolders(ctx, m, backend, seen, req.Wait, req.Observe)
}
