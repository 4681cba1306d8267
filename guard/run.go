// Package guard runs a job under a lock: it takes the lock, starts the job, watches both, stops
// the job if it must, and lets go. It owns the interface that backends implement, and prints nothing.
package guard

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"runlock/guard/internal/job"
)

// A run is the state of one call to [Run].
type run struct {
	Request
	backend    Backend
	id         RunID
	signals    chan os.Signal
	awaitCatch func()
	unseen     int       // how often in a row a busy lock showed no holder
	keeper     *keeper   // set once the lock is taken
	recorder   *recorder // likewise
}

// Run runs a job under its lock. It takes over the program's signals and children for good,
// so call it once, and exit soon after.
func Run(backend Backend, req Request) Outcome {
	if err := req.check(); err != nil {
		return failure(err)
	}
	r := &run{Request: req, backend: backend, id: RunID(fmt.Sprintf("%016x", rand.Uint64()))}
	r.signals, r.awaitCatch = job.Catch()
	defer r.release()

	if refusal := r.unlessSignalled(r.admit); refusal != nil {
		r.recorder.abort(*refusal)
		return *refusal
	}
	started := time.Now()
	j, err := job.Start(r.Argv, r.environment())
	if err != nil {
		outcome := r.notStarted(err)
		r.recorder.abort(outcome)
		return outcome
	}
	r.emit(Event{Step: Started, PID: j.PID()})
	r.recorder.follow()

	outcome, hurried := r.supervise(j)
	outcome.Slot, outcome.Elapsed = r.keeper.claim.Slot, time.Since(started)
	r.recorder.finish(outcome)
	if !hurried {
		r.hold(started.Add(r.MinHold))
	}
	return outcome
}

// admit takes the lock and begins the record. It returns nil if the job may start.
func (r *run) admit(ctx context.Context) *Outcome {
	if err := r.backend.Terms().NoStore; err != nil && r.needsRecord() {
		return new(failure(r.recordless(err)))
	}
	taken, err := r.acquire(ctx)
	if err != nil {
		return new(r.turnedAway(ctx, err))
	}
	r.keeper = keep(r.backend, taken, r.ContinueOnLoss, r.Observe)
	r.recorder = newRecorder(r)
	r.emit(Event{Step: Locked})
	if err := r.recorder.begin(ctx); err != nil {
		return new(r.turnedAway(ctx, err))
	}
	r.awaitCatch()
	// The record may have been slow, or runlock suspended, since the lock was taken.
	if !r.keeper.holds() {
		return new(failure(errors.New("the lock was lost before the job started; check the server or the mount")))
	}
	return nil
}

// unlessSignalled runs a step that a signal cuts short.
func (r *run) unlessSignalled(step func(context.Context) *Outcome) *Outcome {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	done := make(chan *Outcome, 1)
	go func() { done <- step(ctx) }()
	var sig os.Signal
	select {
	case sig = <-r.signals:
		cancel()
		<-done
	case outcome := <-done:
		if len(r.signals) == 0 {
			return outcome
		}
		sig = <-r.signals
	}
	return &Outcome{Result: Interrupted, Signal: sig.(syscall.Signal)}
}

// environment returns the caller's, with the two variables that an outer runlock may have set replaced.
func (r *run) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "RUNLOCK_NAME=") || strings.HasPrefix(v, "RUNLOCK_SLOT=")
	})
	return append(env, "RUNLOCK_NAME="+r.Name, "RUNLOCK_SLOT="+strconv.Itoa(r.keeper.claim.Slot))
}

func (r *run) notStarted(err error) Outcome {
	outcome := Outcome{Result: Failed, Err: err, Slot: r.keeper.claim.Slot}
	if cause, ok := errors.AsType[*job.StartError](err); ok {
		outcome.Result = CannotRun
		if cause.Missing {
			outcome.Result = NotFound
		}
	}
	return outcome
}

// hold keeps the lock until the given time, unless there is a reason to go.
func (r *run) hold(until time.Time) {
	left := time.Until(until)
	if left <= 0 {
		return
	}
	r.emit(Event{Step: Holding})
	select {
	case <-time.After(left):
	case <-r.signals:
	case <-r.recorder.stops:
	case loss := <-r.keeper.losses:
		r.emit(Event{Step: Lost, Err: loss.cause})
	}
}

func (r *run) release() {
	if r.keeper != nil {
		r.recorder.close()
		r.emit(Event{Step: Released, Err: r.keeper.release()})
	}
}

func (r *run) emit(e Event) {
	if r.keeper != nil {
		e.Slot = r.keeper.claim.Slot
	}
	r.Observe(e)
}

func failure(err error) Outcome { return Outcome{Result: Failed, Err: err} }
