package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"runlock/backends"
	"runlock/guard/health"
	"runlock/guard/system"
)

// Register checks what a run of the request would need, and stores its expectations. It takes no lock.
//
// The outcome is [Registered], or the one with which the run would fail. The report is nil if nothing was stored.
// A command that cannot run does not prevent the storing, since the check must then find the job late.
func Register(ctx context.Context, backend backends.Backend, req Request) (*health.Report, Outcome) {
	if err := req.check(); err != nil {
		return nil, failure(err)
	}
	r := newRun(backend, req, nil)
	if err := r.checkNeeds(ctx); err != nil {
		return nil, failure(err)
	}
	for _, l := range r.locks {
		if err := r.probe(ctx, l); err != nil {
			return nil, failure(err)
		}
	}
	report, err := r.register(ctx)
	if err := cmp.Or(err, r.m.Find(r.Argv[0])); err != nil {
		return report, failure(err)
	}
	return report, Outcome{Result: Registered}
}

func (r *run) probe(ctx context.Context, l *neededLock) error {
	probe := func(ctx context.Context) error { return r.backend.Probe(ctx, l.store.FirstKey()) }
	if err := system.BoundedDo(ctx, r.m, system.AnswerTime, probe); err != nil || r.IgnorePause {
		return err
	}
	_, err := l.store.Pauses(ctx)
	return err
}

func (r *run) register(ctx context.Context) (*health.Report, error) {
	store := r.own.store
	switch err := store.Register(ctx); {
	case errors.Is(err, backends.ErrNoStore) && !store.NeedsRecord() && !store.Expected.Any():
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot register %q: %w", r.Name, err)
	}
	reports, err := Survey(ctx, r.backend, SurveyRequest{Name: r.Name})
	if err != nil {
		return nil, err
	}
	return &reports[0], nil
}
