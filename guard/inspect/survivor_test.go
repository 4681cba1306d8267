package inspect_test

import (
	"errors"
	"slices"
	"testing"

	"runlock/backends"
	"runlock/guard/inspect"
	"runlock/guard/job"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

// A host has the process 42, which is marked with one of the IDs of the first slot.
type host struct{ system.System }

func (host) FindSurvivor(ids job.LockIDs) (job.Survivor, bool) {
	firstSlot := guardtest.New().LockIDs(guardtest.Key)
	return job.Survivor{PID: 42}, slices.Contains(ids, firstSlot[len(firstSlot)-1])
}

func TestSurvivorKeepsOnlyItsOwnSlotBusy(t *testing.T) {
	m, backend := system.On(host{system.On(nil)}), guardtest.New()
	for slot, want := range map[int]error{1: backends.ErrBusy, 2: nil} {
		_, err := inspect.CheckSurvivor(t.Context(), m, backend, backends.Key{Name: guardtest.Name, Slot: slot})
		if !errors.Is(err, want) {
			t.Errorf("slot %d: got %v, want %v", slot, err, want)
		}
	}
}

func TestSurvivorShowsUnlessAnotherHostHasTheLock(t *testing.T) {
	m, backend := system.On(host{system.On(nil)}), guardtest.New()
	for held, wantPID := range map[bool]int{false: 42, true: 7} {
		record := backends.Record{Process: backends.Process{Host: "not " + m.Self().Host, PID: 7}}
		status := backends.LockStatus{Key: guardtest.Key, Held: held, Recorded: held, Record: &record}
		err := inspect.ShowSurvivor(t.Context(), m, backend, &status)
		if err != nil || !status.Held || status.Who().PID != wantPID {
			t.Errorf("held elsewhere %v: got %+v, %v", held, status, err)
		}
	}
}
