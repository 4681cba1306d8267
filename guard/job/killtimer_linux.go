package job

import (
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// killTimer is a POSIX timer that sends KILL to runlock. The kill switch then takes the job.
// PID 1 is immune to it.
var killTimer struct {
	sync.Mutex
	id int32
	// cancel is nil until the timer is made. It fires if runlock is awake, and stops the timer.
	cancel *time.Timer
}

// SetKillTimer has the kernel kill runlock at killAt, unless runlock runs at some moment from awakeAt
// until then. It replaces the earlier times. At a terminal it does nothing, since Ctrl-Z stops the job too.
func SetKillTimer(awakeAt, killAt time.Time) {
	if placeJob() == inCallersGroup {
		return
	}
	killTimer.Lock()
	defer killTimer.Unlock()
	if killTimer.cancel == nil {
		if !createKillTimer() {
			return
		}
		killTimer.cancel = time.AfterFunc(time.Hour, StopKillTimer)
	}
	now := time.Now()
	if !now.Before(awakeAt) {
		armKillTimer(disarmed)
		return
	}
	armKillTimer(killAt.Sub(now))
	killTimer.cancel.Reset(time.Until(awakeAt))
}

// StopKillTimer undoes [SetKillTimer].
func StopKillTimer() {
	killTimer.Lock()
	defer killTimer.Unlock()
	if killTimer.cancel != nil {
		armKillTimer(disarmed)
	}
}

func createKillTimer() bool {
	// This is struct sigevent, for SIGEV_SIGNAL. The padding makes it long enough on any machine.
	event := struct {
		_      uintptr
		signal int32
		_      [14]int32
	}{signal: int32(unix.SIGKILL)}
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&killTimer.id)))
	return errno == 0
}

const disarmed time.Duration = 0

func armKillTimer(left time.Duration) {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(left.Nanoseconds())}
	_, _, _ = unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(killTimer.id), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}
