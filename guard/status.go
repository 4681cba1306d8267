package guard

import (
	"context"
	"fmt"
	"time"

	"runlock/backends"
	"runlock/guard/ability"
	"runlock/guard/health"
	"runlock/guard/inspect"
	"runlock/guard/system"
)

// Status returns the known slots of a name, in order. It never takes a lock.
func Status(ctx context.Context, backend backends.Inspector, name string) ([]backends.LockStatus, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	return inspect.Confirmed(ctx, system.On(nil), ability.OfInspector(backend), name)
}

// StatusAll is [Status] for every known name.
func StatusAll(ctx context.Context, backend backends.Inspector) ([]backends.LockStatus, error) {
	return inspect.Confirmed(ctx, system.On(nil), ability.OfInspector(backend), "")
}

// A SurveyRequest says what to report on.
type SurveyRequest struct {
	Name        string // empty for every known name
	WithHistory bool
	// These stand in for the stored values, as they do in a [Request].
	ExpectEvery, AlertAfter time.Duration
	ExpectAt                *Schedule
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
func Survey(ctx context.Context, backend backends.Backend, req SurveyRequest) ([]Report, error) {
	return survey(ctx, system.On(nil), backend, req)
}

func survey(ctx context.Context, m system.Machine, backend backends.Backend, req SurveyRequest) ([]Report, error) {
	if err := req.Check(); err != nil {
		return nil, err
	}
	return health.Survey(ctx, m, ability.Of(backend), health.Request{
		Name:        req.Name,
		WithHistory: req.WithHistory,
		Expected:    expectationOf(req.ExpectEvery, req.AlertAfter, req.ExpectAt),
	})
}

// VerdictOn returns the worst verdict of the reports, or [VerdictUnknown] if there are none.
func VerdictOn(reports []Report) Verdict { return health.VerdictOn(reports) }

// surveyKnown is for commands that must not act on a mistyped name.
func surveyKnown(ctx context.Context, m system.Machine, backend backends.Backend, name string) (Report, error) {
	if err := checkName(name); err != nil {
		return Report{}, err
	}
	reports, err := survey(ctx, m, backend, SurveyRequest{Name: name})
	if err != nil {
		return Report{}, err
	}
	if !reports[0].Known {
		return Report{}, errNeverSeen(backend, name)
	}
	return reports[0], nil
}

func errNeverSeen(backend backends.Backend, name string) error {
	return fmt.Errorf("no lock %q was ever seen in %s; check the name, the backend flags and the user", name, backend.Where())
}
