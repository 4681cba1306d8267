package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"runlock/backends"
	"runlock/guard/acquire"
	"runlock/guard/event"
	"runlock/guard/lock"
	"runlock/guard/state"
	"runlock/guard/supervise"
	"runlock/guard/system"
	"runlock/guard/tail"
	"runlock/internal/limit"
)

// longestLinger bounds how long a run whose job is over stays for its server to come back.
const longestLinger = 15 * time.Second

// Run runs a job under its locks. It takes over the program's signals and children for good,
// so call it once, and exit soon after.
func Run(backend backends.Backend, req Request) Outcome {
	if err := req.check(); err != nil {
		return failure(err)
	}
	signals, signalsCaught := system.On(req.simulated).Catch()
	r := newRun(backend, req, signalsCaught)
	r.signals = signals
	var ctx context.Context // a signal ends it, until the job starts
	ctx, r.stopWatching = supervise.WatchSignals(r.signals)

	grants, err := r.acquire(ctx)
	if err != nil {
		return r.notStarted(ctx, err)
	}
	for i, l := range r.locks {
		l.keep(r.group, grants[i], &r.Request)
	}
	defer forEach(r.locks, (*neededLock).release)

	if err := r.recordStart(ctx); err != nil {
		return r.notStarted(ctx, err)
	}
	supervisor, err := r.startJob()
	if err != nil {
		return r.notStarted(ctx, err)
	}

	supervisor.Wait()
	forEach(r.locks, (*neededLock).lastCheck)
	end := supervisor.End()
	outcome := r.recordEnd(end)
	forEach(r.guests, (*neededLock).release) // --min-hold is for the job's own lock
	supervisor.Stay(r.MinHold)
	r.own.release()
	r.flushStderr(end)
	return outcome
}

// A run is one call to [Run]. It connects the parts, which do the work.
type run struct {
	Request
	m       system.Machine
	backend backends.Backend

	own    *neededLock
	guests []*neededLock
	locks  []*neededLock // own, and then guests
	list   *acquire.List
	group  *lock.Group
	inbox  state.Inbox
	stderr *tail.Pipe // nil without --keep-errors

	signals       chan os.Signal
	signalsCaught <-chan struct{} // closed once no signal can end the program without a clean-up
	stopWatching  func() error    // returns an error if a signal has come before the job
	warned        bool
}

func newRun(backend backends.Backend, req Request, signalsCaught <-chan struct{}) *run {
	m := system.On(req.simulated)
	r := &run{Request: req, m: m, backend: backend, inbox: state.NewInbox(), group: lock.NewGroup(m, 1+len(req.With))}
	r.signalsCaught = signalsCaught
	expected := expectationOf(req.ExpectEvery, req.AlertAfter, req.ExpectAt)
	expected.Shared = req.Shared
	r.own = r.need(state.Options{
		Name:       req.Name,
		Slots:      req.Slots,
		Shared:     req.Shared,
		Dir:        req.Dir,
		OncePer:    state.NewOncePer(req.OncePer, req.Attempts, m.Wall()),
		Expected:   expected,
		RecordFlag: r.recordFlag(),
	})
	acquirers := []*acquire.Acquirer{r.own.acquirer}
	for _, need := range req.With {
		guest := r.need(state.Options{Name: need.Name, Slots: 1, Shared: need.Shared, For: limit.Shorten(req.Name)})
		r.guests, acquirers = append(r.guests, guest), append(acquirers, guest.acquirer)
	}
	r.locks = append([]*neededLock{r.own}, r.guests...)
	r.list = acquire.NewList(acquirers...)
	return r
}

// need adds to the options what all locks of the run have in common. Each has a run ID of its own.
func (r *run) need(options state.Options) *neededLock {
	observe := event.Observer(r.Observe).ForLock(options.Name)
	options.Label, options.NameHolders, options.Observe, options.Inbox = r.Label, r.NameHolders, observe, r.inbox
	store := state.Open(r.m, r.backend, options)
	acquirer := acquire.New(r.m, r.backend, store, acquire.Request{
		Name:           options.Name,
		Run:            newRunID(r.m),
		Slots:          options.Slots,
		Shared:         options.Shared,
		Wait:           r.Wait,
		MaxWaiting:     r.MaxWaiting,
		Replace:        r.Replace,
		IgnorePause:    r.IgnorePause,
		OncePer:        r.OncePer > 0,
		EndsWithParent: r.WaitEndsWithParent,
		Program:        r.Argv[0],
		SignalsCaught:  r.signalsCaught,
		Observe:        observe,
	})
	return &neededLock{store: store, acquirer: acquirer, observe: observe}
}

func newRunID(m system.Machine) backends.RunID {
	return backends.RunID(fmt.Sprintf("%016x", m.Random()))
}

func (r *run) acquire(ctx context.Context) ([]acquire.Grant, error) {
	if err := r.checkNeeds(ctx); err != nil {
		return nil, err
	}
	return r.list.Acquire(ctx)
}

// recordStart returns nil if the job may start. Only a run that depends on its record fails without it.
func (r *run) recordStart(ctx context.Context) error {
	<-r.signalsCaught
	r.list.LeaveQueues(ctx)
	for _, l := range r.locks {
		if err := r.checkOtherHosts(l); err != nil {
			return err
		}
	}
	forEach(r.guests, func(l *neededLock) { l.beginAsGuest(ctx) })
	own := r.own
	var timeout time.Duration
	if own.store.NeedsRecord() {
		timeout = own.acquirer.OutageTimeout()
	}
	err := own.owner.Begin(ctx, timeout)
	_, alreadyRan := errors.AsType[*state.AlreadyRan](err)
	_, usedInOtherDir := errors.AsType[*state.UsedInOtherDir](err)
	switch {
	case alreadyRan, usedInOtherDir:
		return err
	case err != nil && own.store.NeedsRecord():
		return own.store.ErrNeedsRecord(err)
	case err != nil:
		own.observe(event.Event{Step: event.RecordFailed, Err: err})
	}
	return nil
}

func (r *run) startJob() (*supervise.Supervisor, error) {
	if err := r.stopWatching(); err != nil {
		return nil, err
	}
	if r.own.acquirer.Abandoned() {
		return nil, acquire.ErrAbandoned
	}
	// A record may have been slow, or runlock suspended, since the locks were taken.
	for _, l := range r.locks {
		if !l.keeper.Holds() {
			return nil, fmt.Errorf("lock %q was lost before the job started; check the server or the mount", l.store.Name)
		}
	}
	r.passOnWarnings(true)
	if !r.ContinueOnLoss {
		r.group.StartKillTimer()
	}
	spec := r.jobSpec()
	if err := r.openStderr(&spec); err != nil {
		return nil, err
	}
	supervisor, err := supervise.Start(r.m, spec, supervise.Options{
		Signals:  r.signals,
		Stops:    r.inbox.Stops,
		Lock:     r.group,
		Overlaps: r.inbox.Overlaps,
		Observe:  r.observeJob,
		Limits:   r.Limits,
	})
	if err != nil {
		r.endStderr()
		return nil, err
	}
	for _, l := range r.locks {
		l.owner.Listen()
	}
	return supervisor, nil
}

// observeJob adds to a supervisor's event what it does not know.
func (r *run) observeJob(e event.Event) {
	e.Slot, e.By = r.own.grant.Claim.Slot, r.inbox.StoppedBy()
	r.Observe(e)
}

func (r *run) recordEnd(end supervise.End) Outcome {
	outcome := Outcome{
		Result: Ran, Slot: r.own.grant.Claim.Slot, Code: end.Code, Signal: end.Signal, Stopped: end.Stopped, Elapsed: end.Elapsed,
	}
	ending := state.Ending{Exit: r.ExitStatus(outcome), Stopped: end.Stopped, Errors: r.endStderr()}
	leaveBy := r.m.Now()
	if !end.Hurry {
		leaveBy = leaveBy.Add(longestLinger)
	}
	forEach(r.locks, func(l *neededLock) {
		if !end.Hurry {
			l.keeper.OutlastOutage(longestLinger)
		}
		l.owner.Finish(ending, leaveBy)
	})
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
