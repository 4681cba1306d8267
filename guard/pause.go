package guard

import (
	"context"
	"fmt"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/state"
	"runlock/guard/system"
)

const (
	maxReasonBytes = 1024
	maxHostBytes   = 255
)

// A PauseRequest describes one use of --pause or --resume.
type PauseRequest struct {
	Name string // empty for every lock
	Host string // empty for every host
	// For is the length of the pause, which replaces an earlier one for the same name and host.
	// Zero ends that pause instead, and without Host also those of single hosts.
	For    time.Duration
	Reason string

	simulated system.System
}

// SetPause begins or ends a pause. It returns all pauses that hold for the name afterwards.
func SetPause(ctx context.Context, backend backends.Backend, req PauseRequest) ([]notes.Pause, error) {
	m := system.On(req.simulated)
	if err := backend.Terms().NoStore; err != nil {
		return nil, fmt.Errorf("a pause needs the run record: %w", err)
	}
	if len(req.Reason) > maxReasonBytes || len(req.Host) > maxHostBytes {
		return nil, fmt.Errorf("--reason takes at most %d bytes, and --host %d; shorten it", maxReasonBytes, maxHostBytes)
	}
	if req.Name != "" {
		if err := checkKnown(ctx, m, backend, req.Name); err != nil {
			return nil, err
		}
	}
	store := state.Open(m, backend, state.Options{Name: req.Name})
	if err := store.SetPause(ctx, req.Host, req.For, req.Reason); err != nil {
		return nil, err
	}
	return store.Pauses(ctx)
}
