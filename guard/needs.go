package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"runlock/backends"
	"runlock/guard/inspect"
)

// checkNeeds fails a run before it touches a lock.
func (r *run) checkNeeds(ctx context.Context) error {
	if err := r.checkCommand(ctx); err != nil {
		return err
	}
	return cmp.Or(r.checkStore(), r.checkDistinct())
}

// checkCommand fails a command that cannot run, if that failure is not to be recorded. A mistyped word at a prompt
// would else be a failing job for ever.
func (r *run) checkCommand(ctx context.Context) error {
	if r.FindFirst {
		return r.m.Find(r.Argv[0])
	}
	if !r.FindFirstIfNew || r.own.store.Expected.Any() {
		return nil
	}
	cannotRun := r.m.Find(r.Argv[0])
	if cannotRun == nil || failure(cannotRun).Result != NotFound {
		return nil
	}
	seen, err := inspect.Look(ctx, r.m, r.backend, r.Name)
	if err != nil || len(seen) > 0 {
		return nil
	}
	return cannotRun
}

// recordFlag names the flag that makes this run depend on its record, if any does.
func (r *run) recordFlag() string {
	switch {
	case r.OncePer > 0:
		return "--once-per"
	case r.alertAfter() > 0:
		return "--alert-after"
	case r.Replace && !r.backend.Terms().StopsUnrecorded:
		return "--replace"
	}
	return ""
}

// checkStore refuses a flag that cannot work on a backend that keeps no records.
func (r *run) checkStore() error {
	flag := r.own.store.RecordFlag
	switch {
	case flag != "":
	case limitOf(r.ExpectEvery).Value > 0:
		flag = "--expect-every"
	case r.KeepErrors != nil:
		flag = "--keep-errors"
	case r.Shared:
		flag = "--shared"
	case slices.ContainsFunc(r.With, func(need Need) bool { return need.Shared }):
		flag = "--with-shared"
	case r.MaxWaiting > 0:
		flag = "--max-waiting"
	case r.own.store.Expected.HasSchedule():
		flag = "--expect-at"
	}
	if noStore := r.backend.Terms().NoStore; noStore != nil && flag != "" {
		return fmt.Errorf("%s needs the run record: %w", flag, noStore)
	}
	return nil
}

// checkOtherHosts refuses a lock that keeps out only this host's runs, once other hosts are seen to use it too.
func (r *run) checkOtherHosts(l *neededLock) error {
	unshared := r.backend.Terms().Unshared
	if unshared == nil {
		return nil
	}
	other, err := l.store.AlternatingHost(l.grant.Snapshot)
	if other != "" {
		return fmt.Errorf("%q also runs on %s, and could run there at the same time: %w, "+
			"or run --forget if only this host has the job now", l.store.Name, other, unshared)
	}
	return err
}

// checkDistinct refuses a run that would be in its own way. Some backends ignore letter case.
func (r *run) checkDistinct() error {
	idsOf := func(l *neededLock) []string { return r.backend.LockIDs(backends.Key{Name: l.store.Name, Slot: 1}) }
	for i, guest := range r.guests {
		for _, earlier := range r.locks[:i+1] {
			name, other := guest.store.Name, earlier.store.Name
			sameID := slices.ContainsFunc(idsOf(guest), func(id string) bool { return slices.Contains(idsOf(earlier), id) })
			if name == other {
				return fmt.Errorf("lock %q is named twice; name it once, in -n, --with or --with-shared", name)
			}
			if sameID || strings.EqualFold(name, other) {
				return fmt.Errorf("%q and %q can be one lock, so the run could be in its own way; drop or rename one", other, name)
			}
		}
	}
	return nil
}
