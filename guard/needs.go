package guard

import (
	"context"
	"fmt"

	"runlock/guard/inspect"
	"runlock/guard/state"
)

// checkCommand fails a command that cannot run, if that failure is not to be recorded. A mistyped word at a prompt
// would else be a failing job for ever.
func (r *run) checkCommand(ctx context.Context) error {
	if r.FindFirst {
		return r.m.Find(r.Argv[0])
	}
	if !r.FindFirstIfNew || r.store.Expected.Any() {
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
	flag := r.store.RecordFlag
	switch {
	case flag != "":
	case limitOf(r.ExpectEvery).Value > 0:
		flag = "--expect-every"
	case r.MaxWaiting > 0:
		flag = "--max-waiting"
	case r.store.Expected.HasSchedule():
		flag = "--expect-at"
	}
	if noStore := r.backend.Terms().NoStore; noStore != nil && flag != "" {
		return fmt.Errorf("%s needs the run record: %w", flag, noStore)
	}
	return nil
}

// checkOtherHosts refuses a lock that keeps out only this host's runs, once other hosts are seen to use it too.
func (r *run) checkOtherHosts(snapshot state.Snapshot) error {
	unshared := r.backend.Terms().Unshared
	if unshared == nil {
		return nil
	}
	other, err := r.store.AlternatingHost(snapshot)
	if other != "" {
		return fmt.Errorf("%q also runs on %s, and could run there at the same time: %w, "+
			"or run --forget if only this host has the job now", r.Name, other, unshared)
	}
	return err
}
