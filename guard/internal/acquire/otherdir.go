package acquire

import (
	"context"
	"fmt"
	"time"

	"runlock/backends"
	"runlock/guard/internal/event"
	"runlock/guard/internal/job"
	"runlock/guard/internal/notes"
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
	holders, err := a.holders(ctx)
	if err == nil {
		err = a.checkNotNested(ctx, holders)
	}
	if err != nil {
		return err
	}
	if len(holders) < a.Slots { // one has just left, and nobody can tell where that ran
		busy = errHolderStarting
	}
	labels := a.store.Labels(ctx)
	for _, holder := range holders {
		dir, starting := a.dirOf(holder, labels)
		if dir.Differs(a.store.Dir) {
			if a.announced.looked.IsZero() {
				a.announced.looked = a.m.Now()
				a.Observe(event.Event{Step: event.Waiting, Holders: holders})
			}
			return &otherDirError{dir.Path}
		}
		if starting {
			busy = errHolderStarting
		}
	}
	return busy
}

// dirOf returns where a holder on this host was started, or else whether that may be known in a moment.
func (a *Acquirer) dirOf(holder backends.LockStatus, labels notes.Labels) (dir notes.WorkDir, starting bool) {
	if holder.Stranger.Survivor || (holder.Recorded && holder.Record.Host != a.m.Self().Host) {
		return dir, false
	}
	if dir = labels.DirOf(holder.Holder()); holder.Recorded && dir.Known() {
		return dir, false
	}
	keepsRecords := a.backend.Terms().NoStore == nil
	starting = keepsRecords && (!holder.Recorded || holder.AgeAt(a.m.Wall()) < startTime)
	// Where nothing is stored, the holder's process may still tell.
	for _, run := range a.m.OtherRuns(a.Name) {
		runDir := workDirOf(run)
		switch pid := holder.Who().PID; {
		case pid != 0 && pid != run.PID:
		case run.HasJob && (pid != 0 || !keepsRecords):
			if !dir.Differs(a.store.Dir) {
				dir = runDir
			}
		case runDir.Differs(a.store.Dir) && run.Age < startTime:
			starting = true
		}
	}
	return dir, starting && !dir.Known()
}

func workDirOf(run job.OtherRun) notes.WorkDir { return notes.WorkDir{Path: run.PWD, Real: run.Dir} }
