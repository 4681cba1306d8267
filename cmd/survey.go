package cmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"runlock/backends"
	"runlock/backends/flock"
	"runlock/guard"
	"runlock/guard/health"
	"runlock/internal/lockpath"
	"runlock/internal/proc"
)

// A survey is what status has seen.
type survey struct {
	reports []ownedReport
	where   string
	// err tells why the backend could not be read. There are no reports then.
	err error
	// absent is true if the place is a local directory that does not exist, as for a user who has
	// never run a job.
	absent   bool
	noStore  error
	warnings []string
}

type ownedReport struct {
	health.Report
	owner string // whose default directory it is in, with --all-users
}

// look takes an empty name for all locks. Its error is a mistake in the command line; a fault of
// the backend is part of the survey.
func (f *statusFlags) look(ctx context.Context, name string) (survey, error) {
	expectAt, err := f.expected.schedule()
	if err != nil {
		return survey{}, err
	}
	req := guard.SurveyRequest{
		Name:        name,
		WithHistory: f.history,
		ExpectEvery: f.expected.every.value,
		ExpectAt:    expectAt,
		AlertAfter:  f.expected.alertAfter.value,
	}
	if err := req.Check(); err != nil {
		return survey{}, err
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
		return survey{}, err
	}
	var s survey
	s.add(ctx, backend, req, "")
	s.absent = s.err == nil && len(s.reports) == 0 && f.backend.lacksDirectory()
	return s, nil
}

func (f *statusFlags) lookAtAllUsers(ctx context.Context, req guard.SurveyRequest) (s survey, _ error) {
	b := f.backend
	hasBackendFlag := !b.isFlock() || b.dir.given || b.stateDB.given
	switch {
	case hasBackendFlag, lockpath.Is(req.Name):
		return s, errors.New("--all-users reads the default directories, " +
			"and takes no backend flag or lock file; drop one")
	case !isSuperuser():
		return s, errors.New("only root can read every user's directory; use sudo, or drop --all-users")
	}
	dirs := flock.DefaultDirs()
	for _, id := range slices.Sorted(maps.Keys(dirs)) {
		s.add(ctx, flock.New(dirs[id], 0), req, proc.NameOfUser(id))
		if s.err != nil {
			return survey{err: s.err}, nil
		}
	}
	s.where = "the default directories of all users"
	s.reports = slices.DeleteFunc(s.reports, func(r ownedReport) bool { return !r.Known })
	if req.Name != "" && len(s.reports) == 0 {
		free := backends.LockStatus{Key: backends.Key{Name: req.Name, Slot: 1}}
		neverSeen := health.Report{Name: req.Name, Slots: []backends.LockStatus{free}}
		s.reports = []ownedReport{{Report: neverSeen}}
	}
	return s, nil
}

// add surveys a backend, and closes it.
func (s *survey) add(ctx context.Context, backend backends.Backend, req guard.SurveyRequest, owner string) {
	defer func() { _ = backend.Close() }()
	reports, err := guard.Survey(ctx, backend, req)
	for _, r := range reports {
		s.reports = append(s.reports, ownedReport{r, owner})
	}
	s.where = backend.Where()
	s.noStore = backend.Terms().NoStore
	s.warnings = slices.Compact(append(s.warnings, majorWarnings(backend)...))
	s.err = err
	if err != nil && ctx.Err() != nil {
		s.err = fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
}

// verdict is that of the check and of the metrics.
func (s survey) verdict() health.Verdict {
	reports := make([]health.Report, len(s.reports))
	for i, r := range s.reports {
		reports[i] = r.Report
	}
	return health.VerdictOn(reports)
}

// whyEmpty tells why there is no lock to judge, if there is none.
func (s survey) whyEmpty() error {
	switch {
	case s.err != nil:
		return s.err
	case s.absent:
		return fmt.Errorf("%s does not exist, so no job has run there; check the user and --dir", s.where)
	case len(s.reports) == 0:
		return fmt.Errorf("found no lock in %s; check the user and the backend flags", s.where)
	}
	return nil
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
func printCaveats(s survey, stderr *console, named bool) {
	switch {
	case !named && s.noStore != nil:
		stderr.say("only recorded locks can be listed, and %v", s.noStore)
	case named && s.noStore == nil && !s.reports[0].Known:
		stderr.say("no lock %q was ever seen in %s", s.reports[0].Name, s.where)
	case len(s.reports) == 0 && stderr.isTerminal():
		stderr.say("found nothing in %s", s.where)
	}
	for _, line := range s.warnings {
		stderr.sayProblem("%s", line)
	}
	told := map[string]bool{}
	tell := func(what, name string, err error) {
		if err == nil || errors.Is(err, backends.ErrNoRecord) || errors.Is(err, backends.ErrNoStore) {
			return
		}
		if !told[err.Error()] {
			told[err.Error()] = true
			stderr.sayProblem("cannot read %s %q: %v", what, name, err)
		}
	}
	for _, r := range s.reports {
		for _, slot := range r.Slots {
			tell("the record of", r.Name, slot.RecordErr)
		}
		tell("all that is stored for", r.Name, r.Err)
	}
}
