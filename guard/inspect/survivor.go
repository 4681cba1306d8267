package inspect

import (
	"context"

	"runlock/backends"
	"runlock/guard/job"
	"runlock/guard/system"
)

// This file finds what is left of a job whose runlock was killed. On its host such a process keeps
// the lock busy, whatever the backend says, so that it never works beside the next run there.

// CheckSurvivor returns [backends.ErrBusy] if the lock has a survivor. If not, it returns what a new job is
// to be marked with.
func CheckSurvivor(ctx context.Context, m system.Machine, backend backends.Backend, key backends.Key) (job.LockIDs, error) {
	mark, err := identify(ctx, m, backend, key)
	if err != nil {
		return mark, err
	}
	if _, found := m.FindSurvivor(mark); found {
		return mark, backends.ErrBusy
	}
	return mark, nil
}

// ShowSurvivor makes a survivor the holder of its lock, unless someone else is known to hold that.
func ShowSurvivor(ctx context.Context, m system.Machine, backend backends.Backend, status *backends.LockStatus) error {
	mark, err := identify(ctx, m, backend, status.Key)
	if err != nil {
		return err
	}
	survivor, found := m.FindSurvivor(mark)
	if !found {
		return nil
	}
	self := m.Self()
	// A holder on this host may be the killed run itself, which shows until its lease ends.
	heldElsewhere := status.Who().Host != self.Host || status.Unrecorded.Session != 0
	if status.Held && heldElsewhere {
		return nil
	}
	process := backends.Process{
		Host:    self.Host,
		User:    self.User,
		PID:     survivor.PID,
		Program: survivor.Program,
		Started: m.Wall().Add(-survivor.Age),
	}
	status.Held, status.Recorded, status.Silent = true, false, 0
	status.Unrecorded = backends.UnrecordedHolder{Process: process, Survivor: true, HeldFor: survivor.Age}
	return nil
}

// identify returns what the survivors of a lock are found by. It fails only if the backend hangs.
func identify(ctx context.Context, m system.Machine, backend backends.Backend, key backends.Key) (job.LockIDs, error) {
	return system.Bounded(ctx, m, system.AnswerTime, func(context.Context) (job.LockIDs, error) {
		return backend.LockIDs(key), nil
	})
}
