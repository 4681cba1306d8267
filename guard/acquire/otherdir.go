package acquire

import (
	"context"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/notes"
)

// Two sites that both run "php artisan schedule:run" get the same derived name. If the second skipped, it
// would silently never run. So it takes its turn after a holder that was started in another directory.

const (
	// otherDirTime is how long a run waits for such a holder.
	otherDirTime = time.Minute
	// startTime is how long a new holder may take to show where it was started.
	startTime = 5 * time.Second
)

// An otherDirError is a failure once the run has waited for otherDirTime.
type otherDirError struct{ dir string }

func (e *otherDirError) Error() string {
	return fmt.Sprintf("gave up after a minute behind the same command line in %q, which has the same lock; "+
		"give each job a name with -n", e.dir)
}

// errHolderStarting is a skip once the run has looked for startTime.
var errHolderStarting = fmt.Errorf("%w, and has only just taken it", backends.ErrBusy)

// checkHoldersDir returns busy if the run is to skip.
func (a *Acquirer) checkHoldersDir(ctx context.Context, busy error) error {
	if !a.store.Dir.Known() {
		return busy
	}
	// The processes come first. A holder that has gone by then has also left the lock by the next look.
	var dirs []notes.WorkDir
	var complete bool
	keepsRecords := a.backend.Terms().NoStore == nil
	if !keepsRecords {
		dirs, complete = a.dirsOfLocalRuns()
	}
	holders, err := a.holders(ctx)
	if err == nil {
		err = a.CheckNotNested(ctx, holders)
	}
	if err != nil {
		return err
	}
	if keepsRecords {
		dirs, complete = a.dirsOf(ctx, holders)
	}
	if i := slices.IndexFunc(dirs, a.store.Dir.Differs); i >= 0 {
		if a.announced.looked.IsZero() {
			a.announced.looked = a.m.Now()
			a.Observe(event.Event{Step: event.Waiting, Holders: holders})
		}
		return &otherDirError{dirs[i].Path}
	}
	oneHasLeft := len(holders) < a.Slots // and nobody can tell where that ran
	if !complete || oneHasLeft {
		return errHolderStarting
	}
	return busy
}

// dirsOf returns where the holders on this host were started. It is not complete if another look may find more.
func (a *Acquirer) dirsOf(ctx context.Context, holders []backends.LockStatus) (dirs []notes.WorkDir, complete bool) {
	labels := a.store.Labels(ctx)
	complete = true
	for _, holder := range holders {
		dir := labels.DirOf(holder.Holder())
		switch {
		case holder.Unrecorded.Survivor, holder.Recorded && holder.Record.Host != a.m.Self().Host:
		case holder.Recorded && dir.Known():
			dirs = append(dirs, dir)
		default: // it has not stored its directory yet, or cannot
			found := a.dirsOfProcess(holder.Who().PID)
			dirs = append(dirs, found...)
			isNew := !holder.Recorded || holder.AgeAt(a.m.Wall()) < startTime
			complete = complete && (len(found) > 0 || !isNew)
		}
	}
	return dirs, complete
}

func (a *Acquirer) dirsOfProcess(pid int) (dirs []notes.WorkDir) {
	for _, run := range a.m.OtherRuns(a.Name) {
		if run.PID == pid {
			dirs = append(dirs, notes.WorkDir{Path: run.PWD, Real: run.Dir})
		}
	}
	return dirs
}

// dirsOfLocalRuns is dirsOf for a backend that does not tell who the holders are.
func (a *Acquirer) dirsOfLocalRuns() (dirs []notes.WorkDir, complete bool) {
	complete = true
	for _, run := range a.m.OtherRuns(a.Name) {
		dir := notes.WorkDir{Path: run.PWD, Real: run.Dir}
		switch {
		case run.HasJob:
			dirs = append(dirs, dir)
		case dir.Differs(a.store.Dir):
			complete = false
		}
	}
	return dirs, complete || len(dirs) == a.Slots
}
