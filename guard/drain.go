package guard

import (
	"context"
	"errors"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/inspect"
	"runlock/guard/notes"
	"runlock/guard/state"
	"runlock/guard/system"
)

// A DrainRequest describes the wait that follows a pause.
type DrainRequest struct {
	Name  string // empty for every lock
	Host  string // empty for every host
	Until time.Time
	// LockFiles are those of running jobs that the pause covers, which the backend may not list.
	LockFiles []string
	// Observe is told whom it waits for, and of an outage.
	Observe func(event.Event)
}

// Drain waits until the jobs that a pause covers have ended. It returns the holders that are still there if the time runs out.
// A pause must be set already. Then no job can start in a slot that it has seen free.
func Drain(ctx context.Context, backend backends.Backend, req DrainRequest) ([]backends.LockStatus, error) {
	d := drain{DrainRequest: req, m: system.On(nil), backend: backend}
	var toldOfOutage bool
	err := system.Retry(ctx, d.m, func() error { return d.look(ctx) }, func(err error) system.RetryPolicy {
		away := errors.Is(err, backends.ErrUnavailable)
		if !away && !errors.Is(err, backends.ErrBusy) {
			return system.RetryPolicy{}
		}
		if away && !toldOfOutage {
			toldOfOutage = true
			req.Observe(event.Event{Step: event.Outage, Err: err})
		}
		return system.RetryPolicy{Left: d.m.Until(req.Until)}
	})
	if errors.Is(err, backends.ErrBusy) {
		return d.pending, nil
	}
	return nil, err
}

// ErrResumed means that the pause has ended during the wait, so that jobs may have started.
var ErrResumed = errors.New("the pause has ended during the wait, so jobs can start; set it again, for longer if it has run out")

func (d *drain) checkStillPaused(ctx context.Context) error {
	pauses, err := state.Open(d.m, d.backend, state.Options{Name: d.Name}).Pauses(ctx)
	if err == nil && !slices.ContainsFunc(pauses, func(p notes.Pause) bool { return p.Covers(d.Host) }) {
		return ErrResumed
	}
	return err
}

func hasKey(seen []backends.LockStatus, key backends.Key) bool {
	return slices.ContainsFunc(seen, func(s backends.LockStatus) bool { return s.Key == key })
}

type drain struct {
	DrainRequest
	m       system.Machine
	backend backends.Backend
	pending []backends.LockStatus // nil before the first look
}

// look returns [backends.ErrBusy] while a job is pending.
func (d *drain) look(ctx context.Context) error {
	names := append([]string{d.Name}, d.LockFiles...)
	if d.pending != nil {
		names = nil
		for _, s := range d.pending {
			names = append(names, s.Name)
		}
	}
	var running []backends.LockStatus
	for _, name := range slices.Compact(names) {
		seen, err := inspect.Look(ctx, d.m, d.backend, name)
		if err != nil {
			return err
		}
		for _, s := range seen {
			if d.waitsFor(ctx, s) && !hasKey(running, s.Key) {
				running = append(running, s)
			}
		}
	}
	if err := d.checkStillPaused(ctx); err != nil || len(running) == 0 {
		return err
	}
	if d.pending == nil {
		d.Observe(event.Event{Step: event.Waiting, Holders: running})
	}
	d.pending = running
	return backends.ErrBusy
}

// waitsFor counts a holder whose host is not known. It leaves out the job that has called this runlock.
func (d *drain) waitsFor(ctx context.Context, s backends.LockStatus) bool {
	wasPending := d.pending == nil || hasKey(d.pending, s.Key)
	jobOver := s.Recorded && !s.Record.Ended.IsZero() // it stays for --min-hold
	// A database knows a session's host by another name.
	covered := !s.Recorded || notes.Pause{Host: d.Host}.Covers(s.Record.Host)
	if !s.Held || !wasPending || jobOver || !covered {
		return false
	}
	return !inspect.HeldForCaller(ctx, d.m, d.backend, []backends.LockStatus{s}, 1)
}
