//go:build unix

package job

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"runlock/internal/proc"
)

// notPassedOn cannot be caught, or are also raised by what runlock and Go do themselves. Go does
// not tell who sent a signal.
var notPassedOn = []syscall.Signal{
	syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGCHLD, syscall.SIGURG, syscall.SIGPROF, syscall.SIGPIPE,
}

// jobControl are the signals by which a shell suspends and resumes runlock together with its job.
var jobControl = []syscall.Signal{syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGCONT}

// rareSignalsAfter is when runlock starts to catch the rare signals. Until then Go ignores them.
// There are over thirty, and catching each takes two switches between threads, which would slow the
// shortest runs.
const rareSignalsAfter = 5 * time.Millisecond

func isRare(sig os.Signal) bool {
	const lastClassic = 31
	number := sig.(syscall.Signal)
	rareClassics := []syscall.Signal{syscall.SIGXCPU, syscall.SIGXFSZ, syscall.SIGVTALRM, syscall.SIGIO}
	return number > lastClassic || slices.Contains(rareClassics, number)
}

// Catch diverts the signals that a job should hear of to the returned channel, and gets the program
// ready to run one.
//
// That takes a good part of a short run, so it happens in the background. Wait for ready before there
// is anything to clean up; until it is closed, a signal may still end the program.
func Catch() (caught chan os.Signal, ready <-chan struct{}) {
	caught = make(chan os.Signal, 16)
	setUp := make(chan struct{})
	go func() {
		defer close(setUp)
		var common, rare []os.Signal
		for _, sig := range passedOn() {
			if isRare(sig) {
				rare = append(rare, sig)
			} else {
				common = append(common, sig)
			}
		}
		signal.Notify(caught, common...)
		if len(rare) > 0 { // an empty list would mean all
			time.AfterFunc(rareSignalsAfter, func() { signal.Notify(caught, rare...) })
		}
		reserveThreads()
	}()
	return caught, setUp
}

func passedOn() (sigs []os.Signal) {
	skipped := slices.Concat(notPassedOn, ownSignals)
	if placeJob() == inCallersGroup {
		skipped = append(skipped, jobControl...)
	}
	var fileSize syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_FSIZE, &fileSize) == nil && fileSize.Cur < 1<<62 {
		skipped = append(skipped, syscall.SIGXFSZ) // runlock's own log could raise it
	}
	// TERM is the first, since it is the likeliest to come early.
	for _, sig := range slices.Insert(allSignals(), 0, syscall.SIGTERM) {
		// Catching a signal that the caller ignores (nohup) would un-ignore it in the job.
		if !slices.Contains(skipped, sig) && !callerIgnores(sig) {
			sigs = append(sigs, sig)
		}
	}
	return sigs
}

// callerIgnores asks the kernel about the signals of job control, since Go does not note at
// start-up that they are ignored.
func callerIgnores(sig syscall.Signal) bool {
	if signal.Ignored(sig) {
		return true
	}
	return slices.Contains(jobControl, sig) && inheritsIgnored(sig)
}

func allSignals() (all []syscall.Signal) {
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		all = append(all, sig)
	}
	return all
}

// Fatal reports whether a signal ends a program that does not catch it. While there is no job, such
// a one ends runlock.
func Fatal(sig os.Signal) bool {
	number := sig.(syscall.Signal)
	return !slices.Contains(ignoredByDefault, number) && !slices.Contains(jobControl, number)
}

// AwaitKeyboard returns once a Ctrl-C that the job has acted on is in the channel from [Catch].
// The terminal signals the job and runlock together, so the job's end can overtake runlock's copy.
func (j *Job) AwaitKeyboard() {
	if j.place == inCallersGroup {
		// Stop waits until signals under way have been delivered.
		flush := make(chan os.Signal, 1)
		signal.Notify(flush, syscall.SIGTERM)
		signal.Stop(flush)
	}
}

// Forward passes on a signal that runlock received.
func (j *Job) Forward(sig syscall.Signal) Delivery {
	switch sig {
	case syscall.SIGINT, syscall.SIGQUIT:
		if j.keyboardReachesBoth() {
			return Typed
		}
	case syscall.SIGTERM:
	default:
		j.signalTop(sig)
		return Informed
	}
	inside, _ := j.members()
	j.signalGroup(inside, sig)
	j.signalGroup(inside, syscall.SIGCONT)
	if sig == syscall.SIGTERM {
		j.gotTerm = map[int]bool{j.pid: true}
		for _, p := range inside {
			j.gotTerm[p.PID] = true
		}
	}
	return AskedToEnd
}

// keyboardReachesBoth is true in the foreground, where an INT or QUIT almost always comes from the
// keyboard. It is false for PID 1, which gets them from its container's engine. There, losing a
// signal is worse than sending it twice.
func (j *Job) keyboardReachesBoth() bool {
	return j.place == inCallersGroup && os.Getpid() != 1 && inForeground()
}

// signalTop signals the first process or, once that is gone, those that it left to runlock.
func (j *Job) signalTop(sig syscall.Signal) {
	if !j.reaped {
		_ = syscall.Kill(j.pid, sig)
		return
	}
	hasOtherParent := func(p proc.Process) bool { return p.Parent != os.Getpid() }
	signalEach(slices.DeleteFunc(j.family.list(), hasOtherParent), sig)
}

// signalGroup signals the group that the first process is in. If runlock's caller shares that group,
// or its ID may be another's by now, the job's own processes in it are signalled one by one.
func (j *Job) signalGroup(inside []proc.Process, sig syscall.Signal) {
	group := j.currentGroup()
	mayBeReused := j.reaped && len(inside) == 0 && proc.Available()
	switch {
	case group != syscall.Getpgrp() && !mayBeReused:
		_ = syscall.Kill(-group, sig)
	case len(inside) > 0:
		signalEach(inside, sig)
	case !j.reaped:
		_ = syscall.Kill(j.pid, sig)
	}
}

// currentGroup follows the first process into a group of its own, as under setsid(1) or timeout(1).
func (j *Job) currentGroup() int {
	if !j.reaped {
		if group, err := syscall.Getpgid(j.pid); err == nil {
			j.group = group
		}
	}
	return j.group
}

func signalEach(procs []proc.Process, sig syscall.Signal) {
	for _, p := range procs {
		_ = syscall.Kill(p.PID, sig)
	}
}

// spareThreads covers all that can be in a system call at once while a job runs: the wait for
// children, the network poller, a heartbeat, the record, two streams of output, and two processors.
const spareThreads = 8

// reserveThreads makes all the threads that runlock will need. Go makes them on demand and dies if
// it cannot, so a job that filled its limit on processes for a moment would be killed with it.
// Go never ends an idle thread.
func reserveThreads() {
	var locked, done sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
	awaitOrderedThreads()
}

// awaitOrderedThreads returns once every thread that Go has decided to make exists. A locked thread
// makes none itself: it orders them from Go's template thread, which on a busy machine may run only
// after the job has started. Each ordered thread already owns a processor, so stopping the world
// waits for it. Asking for all stacks, with no room for them, is the cheapest way to do that.
func awaitOrderedThreads() {
	runtime.Stack(nil, true)
}
