package guard

import (
	"os"
	"strconv"

	"runlock/backends"
	"runlock/guard/inspect"
	"runlock/guard/job"
)

const (
	fenceVariable = "RUNLOCK_FENCE"
	// countingVariable has the PID of a runlock for which a success of its job uses up a window, or meets an expectation.
	countingVariable = "RUNLOCK_COUNTING"
)

// ParentCountsSuccess reports whether this runlock is itself the job of one that would take its skip for a job well done.
func ParentCountsSuccess() bool { return os.Getenv(countingVariable) == strconv.Itoa(os.Getppid()) }

func (r *run) jobSpec() job.Spec {
	spec := job.Spec{Argv: r.Argv, Env: r.jobVariables(), Grace: r.Grace}
	for _, l := range r.locks {
		spec.Lock = append(spec.Lock, l.grant.Mark...)
		// Not with --min-hold: if runlock were killed while it stays, a daemon of the finished job would keep the lock.
		if r.MinHold == 0 || l != r.own {
			spec.Inherit = append(spec.Inherit, l.keeper.Traits().Descriptors...)
		}
	}
	return spec
}

func (r *run) jobVariables() []string {
	var runs []backends.RunID
	for _, l := range r.locks {
		runs = append(runs, l.grant.Claim.Run)
	}
	env := []string{
		job.NameVariable + "=" + r.Name,
		"RUNLOCK_SLOT=" + strconv.Itoa(r.own.grant.Claim.Number()),
		inspect.RunsVariable(r.m, runs...),
		"LVM_SUPPRESS_FD_WARNINGS=1", // LVM warns of the descriptors that the job inherits from runlock
	}
	switch fence := r.own.keeper.Traits().Fence; {
	case fence != 0:
		env = append(env, fenceVariable+"="+strconv.FormatUint(fence, 10))
	case r.m.Getenv(fenceVariable) != "":
		env = append(env, fenceVariable+"=") // an enclosing run's is of another lock
	}
	if r.own.store.CountsSuccess(r.own.grant.Snapshot) {
		env = append(env, countingVariable+"="+strconv.Itoa(r.m.Self().PID))
	}
	return env
}
