package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"runlock/backends"
	"runlock/guard/acquire"
	"runlock/guard/event"
	"runlock/guard/inspect"
	"runlock/guard/job"
	"runlock/guard/lock"
	"runlock/guard/state"
	"runlock/guard/supervise"
	"runlock/guard/system"
)

const (
	fenceVariable = "RUNLOCK_FENCE"
	// longestLinger bounds how long a run whose job is over stays for its server to come back.
	longestLinger = 15 * time.Second
)

// Run runs a job under its lock. It takes over the program's signals and children for good,
// so call it once, and exit soon after.
func Run(backend backends.Backend, req Request) Outcome {
	if err := req.check(); err != nil {
		return failure(err)
	}
	r := newRun(backend, req)
	var ctx context.Context // a signal ends it, until the job starts
	ctx, r.stopWatching = supervise.WatchSignals(r.signals)

	grant, err := r.acquire(ctx)
	if err != nil {
		return r.notStarted(ctx, err)
	}
	r.keep(grant)
	defer r.release()

	if err := r.recordStart(ctx, grant.Snapshot); err != nil {
		return r.notStarted(ctx, err)
	}
	supervisor, err := r.startJob(grant)
	if err != nil {
		return r.notStarted(ctx, err)
	}

	supervisor.Wait()
	r.lastCheck()
	outcome := r.recordEnd(supervisor.End())
	supervisor.Stay(r.MinHold)
	return outcome
}

// A run is one call to [Run]. It connects the parts, which do the work.
type run struct {
	Request
	m        system.Machine
	backend  backends.Backend
	id       backends.RunID
	store    *state.Store
	acquirer *acquire.Acquirer

	signals       chan os.Signal
	signalsCaught <-chan struct{} // closed once no signal can end the program without a clean-up
	stopWatching  func() error    // returns an error if a signal has come before the job
	warned        bool

	// These are set once the lock is taken.
	slot   int
	keeper *lock.Keeper
	owner  *state.Owner
}

func newRun(backend backends.Backend, req Request) *run {
	m := system.On(req.simulated)
	r := &run{Request: req, m: m, backend: backend, id: newRunID(m)}

	r.store = state.Open(m, r.backend, state.Options{
		Name:        req.Name,
		Slots:       req.Slots,
		Label:       req.Label,
		Dir:         req.Dir,
		OncePer:     state.NewOncePer(req.OncePer, req.Attempts, m.Wall()),
		NameHolders: req.NameHolders,
		Expected:    expectationOf(req.ExpectEvery, req.AlertAfter, req.ExpectAt),
		RecordFlag:  r.recordFlag(),
		Observe:     req.Observe,
	})

	r.signals, r.signalsCaught = m.Catch()
	wanted := acquire.Request{
		Name:           req.Name,
		Run:            r.id,
		Slots:          req.Slots,
		Wait:           req.Wait,
		MaxWaiting:     req.MaxWaiting,
		Replace:        req.Replace,
		IgnorePause:    req.IgnorePause,
		EndsWithParent: req.WaitEndsWithParent,
		Program:        req.Argv[0],
		SignalsCaught:  r.signalsCaught,
		Observe:        req.Observe,
	}
	r.acquirer = acquire.New(m, r.backend, r.store, wanted)
	return r
}

func newRunID(m system.Machine) backends.RunID {
	return backends.RunID(fmt.Sprintf("%016x", m.Random()))
}

func (r *run) acquire(ctx context.Context) (acquire.Grant, error) {
	if err := r.checkCommand(ctx); err != nil {
		return acquire.Grant{}, err
	}
	if err := r.checkStore(); err != nil {
		return acquire.Grant{}, err
	}
	return r.acquirer.Acquire(ctx)
}

// keep starts the lock's heartbeats, and the owner of its state.
func (r *run) keep(grant acquire.Grant) {
	r.slot = grant.Claim.Slot
	r.Observe = event.Observer(r.Observe).ForSlot(r.slot)
	r.keeper = lock.Keep(r.m, lock.KeepOptions{
		Lock: grant.Lock, Since: grant.Since, ContinueOnLoss: r.ContinueOnLoss, Observe: r.Observe,
	})
	r.owner = r.store.Own(r.keeper, grant.Claim, r.Argv[0], grant.Snapshot)
	r.Observe(event.Event{Step: event.Locked})
}

func (r *run) release() {
	r.owner.Close()
	err := r.keeper.Release()
	r.Observe(event.Event{Step: event.Released, Err: err})
}

// recordStart returns nil if the job may start. Only a run that depends on its record fails without it.
func (r *run) recordStart(ctx context.Context, snapshot state.Snapshot) error {
	<-r.signalsCaught
	r.acquirer.LeaveQueue(ctx)
	if err := r.checkOtherHosts(snapshot); err != nil {
		return err
	}
	var timeout time.Duration
	if r.store.NeedsRecord() {
		timeout = r.acquirer.OutageTimeout()
	}
	err := r.owner.Begin(ctx, timeout)
	_, alreadyRan := errors.AsType[*state.AlreadyRan](err)
	_, usedInOtherDir := errors.AsType[*state.UsedInOtherDir](err)
	switch {
	case alreadyRan, usedInOtherDir:
		return err
	case err != nil && r.store.NeedsRecord():
		return r.store.ErrNeedsRecord(err)
	case err != nil:
		r.Observe(event.Event{Step: event.RecordFailed, Err: err})
	}
	return nil
}

func (r *run) startJob(grant acquire.Grant) (*supervise.Supervisor, error) {
	if err := r.stopWatching(); err != nil {
		return nil, err
	}
	if r.acquirer.Abandoned() {
		return nil, acquire.ErrAbandoned
	}
	// The record may have been slow, or runlock suspended, since the lock was taken.
	if !r.keeper.Holds() {
		return nil, errors.New("the lock was lost before the job started; check the server or the mount")
	}
	r.passOnWarnings(true)
	if !r.ContinueOnLoss {
		r.keeper.StartKillTimer()
	}
	supervisor, err := supervise.Start(r.m, r.jobSpec(grant), supervise.Options{
		Signals:  r.signals,
		Stops:    r.owner.Stops(),
		Lock:     r.keeper,
		Overlaps: r.owner.Overlaps(),
		Observe:  r.Observe,
		Limits:   r.Limits,
	})
	if err != nil {
		return nil, err
	}
	r.owner.Listen()
	return supervisor, nil
}

func (r *run) jobSpec(grant acquire.Grant) job.Spec {
	traits := r.keeper.Traits()
	env := []string{
		job.NameVariable + "=" + r.Name,
		"RUNLOCK_SLOT=" + strconv.Itoa(r.slot),
		inspect.RunsVariable(r.m, r.id),
		"LVM_SUPPRESS_FD_WARNINGS=1", // LVM warns of the descriptors that the job inherits from runlock
	}
	switch {
	case traits.Fence != 0:
		env = append(env, fenceVariable+"="+strconv.FormatUint(traits.Fence, 10))
	case r.m.Getenv(fenceVariable) != "":
		env = append(env, fenceVariable+"=") // an enclosing run's is of another lock
	}
	spec := job.Spec{Argv: r.Argv, Env: env, Grace: r.Grace, Lock: grant.Mark}
	// Not with --min-hold: if runlock were killed while it stays, a daemon of the finished job would keep the lock.
	if r.MinHold == 0 {
		spec.Inherit = traits.Descriptors
	}
	return spec
}

// lastCheck finds out, when the job is gone, whether another run has had the lock since the last heartbeat.
func (r *run) lastCheck() {
	r.keeper.LastCheck()
	r.owner.LookForIntruder()
}

func (r *run) recordEnd(end supervise.End) Outcome {
	outcome := Outcome{Result: Ran, Slot: r.slot, Code: end.Code, Signal: end.Signal, Stopped: end.Stopped, Elapsed: end.Elapsed}
	leaveBy := r.m.Now()
	if !end.Hurry {
		leaveBy = leaveBy.Add(longestLinger)
		r.keeper.OutlastOutage(longestLinger)
	}
	r.owner.Finish(r.ExitStatus(outcome), end.Stopped, leaveBy)
	return outcome
}

// passOnWarnings keeps a skip quiet: only a run that starts its job gets more than the minor warnings.
func (r *run) passOnWarnings(jobStarts bool) {
	if r.warned {
		return
	}
	r.warned = true
	for _, warning := range r.backend.Warnings() {
		if jobStarts || warning.Minor {
			r.Observe(event.Event{Step: event.Warned, Warning: warning})
		}
	}
}
