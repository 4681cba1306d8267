package cmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"

	"runlock/backends"
	"runlock/backends/flock"
	"runlock/cmd/status"
	"runlock/guard"
	"runlock/guard/health"
	"runlock/internal/proc"
)

// look takes an empty name for all locks. Its error is a mistake in the command line; a fault of
// the backend is part of the survey.
func (f *statusFlags) look(ctx context.Context, name string) (status.Survey, error) {
	expectAt, err := f.expected.schedule()
	if err != nil {
		return status.Survey{}, err
	}
	req := guard.SurveyRequest{
		Name:        name,
		WithHistory: f.history,
		WithLastRun: f.prometheus,
		ExpectEvery: f.expected.every.value,
		ExpectAt:    expectAt,
		AlertAfter:  f.expected.alertAfter.value,
	}
	if err := req.Check(); err != nil {
		return status.Survey{}, err
	}
	if f.check {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, checkTime, fmt.Errorf("gave up after %v", checkTime))
		defer cancel()
	}
	if f.allUsers {
		return f.lookAtAllUsers(ctx, req)
	}
	backend, err := f.backend.open()
	if err != nil {
		return status.Survey{}, err
	}
	var s status.Survey
	addBackend(ctx, &s, backend, req, "")
	s.Absent = s.Err == nil && len(s.Reports) == 0 && f.backend.lacksDirectory()
	return s, nil
}

func (f *statusFlags) lookAtAllUsers(ctx context.Context, req guard.SurveyRequest) (s status.Survey, _ error) {
	if err := f.backend.checkAllUsers(req.Name); err != nil {
		return s, err
	}
	dirs := flock.DefaultDirs()
	for _, id := range slices.Sorted(maps.Keys(dirs)) {
		addBackend(ctx, &s, flock.New(dirs[id], 0), req, proc.NameOfUser(id))
		if s.Err != nil {
			return status.Survey{Err: s.Err}, nil
		}
	}
	s.Where = allUsersPlace
	s.Reports = slices.DeleteFunc(s.Reports, func(r status.OwnedReport) bool { return !r.Known })
	if req.Name != "" && len(s.Reports) == 0 {
		free := backends.LockStatus{Key: backends.Key{Name: req.Name, Slot: 1}}
		neverSeen := health.Report{Name: req.Name, Slots: []backends.LockStatus{free}}
		s.Reports = []status.OwnedReport{{Report: neverSeen}}
	}
	return s, nil
}

// addBackend surveys a backend, and closes it.
func addBackend(ctx context.Context, s *status.Survey, backend backends.Backend, req guard.SurveyRequest, owner string) {
	defer func() { _ = backend.Close() }()
	reports, err := guard.Survey(ctx, backend, req)
	for _, r := range reports {
		s.Reports = append(s.Reports, status.OwnedReport{Report: r, Owner: owner})
	}
	s.Where = backend.Where()
	s.NoStore = backend.Terms().NoStore
	s.Warnings = slices.Compact(append(s.Warnings, majorWarnings(backend)...))
	s.Err = err
	if err != nil && ctx.Err() != nil {
		s.Err = fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
}

// majorWarnings returns the lines that the backend has for the user of status or stop.
func majorWarnings(backend backends.Backend) (lines []string) {
	for _, warning := range backend.Warnings() {
		if !warning.Minor {
			lines = append(lines, warning.Text)
		}
	}
	return lines
}

// printCaveats says on stderr what would make the answer mislead.
func printCaveats(s status.Survey, stderr *console, named bool) {
	switch {
	case !named && s.NoStore != nil:
		stderr.say("only recorded locks can be listed, and %v", s.NoStore)
	case named && s.NoStore == nil && !s.Reports[0].Known:
		stderr.say("no lock %q was ever seen in %s", s.Reports[0].Name, s.Where)
	case len(s.Reports) == 0 && stderr.isTerminal():
		stderr.say("found nothing in %s", s.Where)
	}
	for _, line := range s.Warnings {
		stderr.sayProblem("%s", line)
	}
	told := map[string]bool{}
	tell := func(what, name string, err error) {
		isAbsent := errors.Is(err, backends.ErrNoRecord) || errors.Is(err, backends.ErrNoStore)
		if err != nil && !isAbsent && !told[err.Error()] {
			told[err.Error()] = true
			stderr.sayProblem("cannot read %s %q: %v", what, name, err)
		}
	}
	for _, r := range s.Reports {
		for _, slot := range r.Slots {
			tell("the record of", r.Name, slot.RecordErr)
		}
		tell("all that is stored for", r.Name, r.Err)
	}
}

// collectOften is for a survey of whole histories. By default their garbage would double the memory.
func collectOften() { debug.SetGCPercent(15) }
