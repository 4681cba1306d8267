package guard

import (
	"context"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/health"
	"runlock/guard/inspect"
	"runlock/guard/notes"
	"runlock/guard/system"
)

// A SurveyRequest says what to report on.
type SurveyRequest struct {
	Name        string // empty for every known name
	WithHistory bool
	WithLastRun bool
	// These stand in for the stored values, as they do in a [Request].
	ExpectEvery, AlertAfter time.Duration
	ExpectAt                *notes.Schedule

	simulated system.System
}

// Check returns the error for which [Survey] would refuse the request, whatever the backend.
func (req SurveyRequest) Check() error {
	if req.Name != "" {
		if err := checkName(req.Name); err != nil {
			return err
		}
	}
	return checkSchedule(req.ExpectEvery, req.ExpectAt)
}

// Survey returns a report on each name, in order. It never takes a lock, and changes nothing.
func Survey(ctx context.Context, backend backends.Backend, req SurveyRequest) ([]health.Report, error) {
	if err := req.Check(); err != nil {
		return nil, err
	}
	return health.Survey(ctx, system.On(req.simulated), backend, health.Request{
		Name:        req.Name,
		WithHistory: req.WithHistory,
		WithLastRun: req.WithLastRun,
		Expected:    expectationOf(req.ExpectEvery, req.AlertAfter, req.ExpectAt),
	})
}

// checkKnown is for commands that must not act on a mistyped name.
func checkKnown(ctx context.Context, m system.Machine, backend backends.Backend, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	reports, err := Survey(ctx, backend, SurveyRequest{Name: name, simulated: m.System})
	if err == nil && !reports[0].Known {
		return errNeverSeen(backend, name)
	}
	return err
}

func errNeverSeen(backend backends.Backend, name string) error {
	return &NeverSeenError{name, backend.Where()}
}

// A NeverSeenError is that of a command on a lock that does not exist.
type NeverSeenError struct{ Name, Where string }

func (e *NeverSeenError) Error() string {
	return fmt.Sprintf("no lock %q was ever seen in %s; check the name, the backend flags and the user", e.Name, e.Where)
}

// Names returns those of all known locks, in order. It costs less than a [Survey].
func Names(ctx context.Context, backend backends.Backend) ([]string, error) {
	seen, err := inspect.Look(ctx, system.On(nil), backend, "")
	names := make([]string, len(seen))
	for i, s := range seen {
		names[i] = s.Name
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
