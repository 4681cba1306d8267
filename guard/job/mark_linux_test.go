package job

import (
	"crypto/rand"
	"os"
	"testing"
)

// In these tests the test's own process stands for both runlock and its job.

func TestAMarkShowsASurvivorOnlyOnceItsRunlockIsGone(t *testing.T) {
	lock := LockIDs{rand.Text(), rand.Text()}
	m := newMark(lock)
	defer closeDescriptor(m.inherited)
	if survivor, found := FindSurvivor(lock); found {
		t.Errorf("a live run has the survivor %+v", survivor)
	}

	closeDescriptor(m.own)
	for _, id := range lock {
		if survivor, _ := FindSurvivor(LockIDs{id}); survivor.PID != os.Getpid() {
			t.Errorf("the survivor is %+v, want pid %d", survivor, os.Getpid())
		}
	}
	if survivor, found := FindSurvivor(LockIDs{rand.Text()}); found {
		t.Errorf("another lock has the survivor %+v", survivor)
	}
}

func TestADaemonWithAClearedMarkIsNoSurvivor(t *testing.T) {
	lock := LockIDs{rand.Text()}
	m := newMark(lock)
	daemonsCopy := inheritable(m.inherited)
	defer closeDescriptor(daemonsCopy)
	m.clear()
	if survivor, found := FindSurvivor(lock); found {
		t.Errorf("a run that ended has the survivor %+v", survivor)
	}
}
