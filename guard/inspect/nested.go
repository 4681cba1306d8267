package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"runlock/backends"
	"runlock/guard/job"
	"runlock/guard/system"
)

// This file tells whether a run is part of the very job that holds its lock. Such a run could wait for ever.

const (
	// variable lists the IDs of the runs that a process is part of, the outermost first.
	variable = "RUNLOCK_RUNS"
	// maxRuns bounds the list where each run's daemon starts the next run.
	maxRuns = 64
)

func enclosingRuns(m system.Machine) []string { return strings.Fields(m.Getenv(variable)) }

// InJob reports whether this runlock was called by the job of any run.
func InJob(m system.Machine) bool {
	isRunlock := func(a job.Ancestor) bool { return a.IsRunlock }
	return len(enclosingRuns(m)) > 0 || slices.ContainsFunc(m.Ancestors(), isRunlock)
}

// RunsVariable returns, as NAME=VALUE, what a job must have in its environment. It has a run for each lock.
func RunsVariable(m system.Machine, own ...backends.RunID) string {
	runs := enclosingRuns(m)
	for _, run := range own {
		runs = append(runs, string(run))
	}
	runs = runs[max(0, len(runs)-maxRuns):]
	return variable + "=" + strings.Join(runs, " ")
}

// CheckNested fails if the run can never get its lock, because that is [HeldForCaller].
func CheckNested(ctx context.Context, m system.Machine, backend backends.Backend, holders []backends.LockStatus, slots int) error {
	if !HeldForCaller(ctx, m, backend, holders, slots) {
		return nil
	}
	return fmt.Errorf("lock %q is held for the job that called this runlock, so it can never get it; "+
		"remove the inner runlock, or give it another name", holders[0].Name)
}

// HeldForCaller reports whether each of the slots, or a reader's, is held for a job that this runlock is part of.
func HeldForCaller(
	ctx context.Context, m system.Machine, backend backends.Backend, holders []backends.LockStatus, slots int,
) bool {
	own := 0
	for _, holder := range holders {
		switch isOwn := isCaller(ctx, m, backend, holder); {
		case isOwn && holder.IsReader():
			return true
		case isOwn:
			own++
		case !holder.IsReader():
			return false
		}
	}
	return own == slots
}

func isCaller(ctx context.Context, m system.Machine, backend backends.Backend, holder backends.LockStatus) bool {
	// One that stays only for --min-hold has no job.
	jobOver := holder.Recorded && !holder.Record.Ended.IsZero()
	// Both are asked, since env -i drops the variable, and a container hides the process tree.
	return !jobOver && (inVariable(ctx, m, backend, holder) || isAncestor(m, holder))
}

func inVariable(ctx context.Context, m system.Machine, backend backends.Backend, holder backends.LockStatus) bool {
	sessions, hasSessions := backend.(backends.Sessions)
	if holder.Holder() != "" || !hasSessions {
		return slices.Contains(enclosingRuns(m), string(holder.Holder()))
	}
	return slices.ContainsFunc(enclosingRuns(m), func(run string) bool {
		holds, _ := system.Bounded(ctx, m, system.StoreTime, func(ctx context.Context) (bool, error) {
			return sessions.HeldBy(ctx, backends.Claim{Key: holder.Key, Run: backends.RunID(run)})
		})
		return holds
	})
}

func isAncestor(m system.Machine, holder backends.LockStatus) bool {
	who := holder.Who()
	if who.PID == 0 || who.Host != m.Self().Host {
		return false
	}
	return slices.ContainsFunc(m.Ancestors(), func(a job.Ancestor) bool {
		// The PID in a record may be from another container. Any other comes from this kernel.
		return a.PID == who.PID && (a.IsRunlock || !holder.Recorded)
	})
}
