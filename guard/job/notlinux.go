//go:build !linux

package job

import "time"

// SetKillTimer does nothing: only Linux can end the job of a suspended runlock.
func SetKillTimer(_, _ time.Time) {}

// StopKillTimer has nothing to undo.
func StopKillTimer() {}

// FindSurvivor finds none. Only Linux has marks, and on Windows no process of a job outlives a
// killed runlock.
func FindSurvivor(LockIDs) (Survivor, bool) { return Survivor{}, false }
