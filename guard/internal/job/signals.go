package job

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// Catch diverts the signals that a job should hear of to the returned channel.
//
// Go takes a tenth of a short run to set that up, so it happens in the background. Call await
// before there is anything to clean up; until then a signal may still end the program.
func Catch() (caught chan os.Signal, await func()) {
	caught = make(chan os.Signal, 16)
	var setUp sync.WaitGroup
	setUp.Go(func() {
		for _, sig := range []os.Signal{
			syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2,
		} {
			// Catching a signal that the caller ignores (nohup) would un-ignore it in the job.
			if !signal.Ignored(sig) {
				signal.Notify(caught, sig)
			}
		}
	})
	return caught, setUp.Wait
}

// AwaitKeyboard returns once a Ctrl-C that the job has acted on is in the channel from [Catch].
// The terminal signals the job and runlock together, so the job's end can overtake runlock's copy.
func (j *Job) AwaitKeyboard() {
	if j.terminal {
		// Stop waits until signals under way have been delivered.
		flush := make(chan os.Signal, 1)
		signal.Notify(flush, syscall.SIGTERM)
		signal.Stop(flush)
	}
}

// A Delivery says what a signal sent to runlock means to the job.
type Delivery int

const (
	// Informed is for HUP, USR1 and USR2, which a job may well outlive.
	Informed Delivery = iota
	// Typed is for an INT or QUIT that the job got from the keyboard itself.
	Typed
	// AskedToEnd is for a TERM, INT or QUIT that runlock passed on.
	AskedToEnd
)

// Forward passes on a signal that runlock received.
func (j *Job) Forward(sig syscall.Signal) Delivery {
	switch sig {
	case syscall.SIGINT, syscall.SIGQUIT:
		// Go does not tell who sent a signal. In the foreground it is all but always the keyboard.
		if j.terminal && inForeground() {
			return Typed
		}
	case syscall.SIGTERM:
	default:
		j.signalFirst(sig)
		return Informed
	}
	inside, _ := j.members()
	j.signalGroup(inside, sig)
	j.signalGroup(inside, syscall.SIGCONT)
	if sig == syscall.SIGTERM {
		j.termed = map[int]bool{j.pid: true}
		for _, p := range inside {
			j.termed[p.pid] = true
		}
	}
	return AskedToEnd
}

func (j *Job) signalFirst(sig syscall.Signal) {
	if !j.reaped {
		_ = syscall.Kill(j.pid, sig)
	}
}

// signalGroup signals the job's process group. At a terminal others share it, so there the
// job's own processes are signalled one by one.
func (j *Job) signalGroup(inside []process, sig syscall.Signal) {
	switch {
	case !j.terminal:
		_ = syscall.Kill(-j.pid, sig)
	case len(inside) == 0:
		j.signalFirst(sig)
	default:
		signalEach(inside, sig)
	}
}

func signalEach(procs []process, sig syscall.Signal) {
	for _, p := range procs {
		_ = syscall.Kill(p.pid, sig)
	}
}
