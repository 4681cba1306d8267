package state

import (
	"context"
	"errors"
	"strings"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/lock"
	"runlock/guard/system"
)

const (
	// maxProgramBytes keeps a record small whatever was typed as the command.
	maxProgramBytes = 255
	// closeTime is how long a poll under way gets at the end of a run, so that its connection closes cleanly.
	closeTime = 100 * time.Millisecond
)

// A HeldLock is what an [Owner] needs of its run's lock. [lock.Keeper] describes the methods.
type HeldLock interface {
	Holds() bool
	Gaps() int
	Beats() <-chan struct{}
	KillBy() time.Time
	LastCheck() (unbroken bool)
}

// A phase is how far an [Owner] has come with storing its run. It only grows.
type phase int

const (
	nothingStored phase = iota
	startNoted          // the history has been told of the start
	recordSent          // a write of the record was tried, and may have landed
	recordSaved         // the store has had the record
)

// notLoaded is a count of gaps that no lock has, so the record is loaded again.
const notLoaded = -1

// An Owner keeps the stored state of a run that holds its lock, and listens for requests to stop.
// One goroutine does all its work. The exported methods hand that a task, and wait for it.
type Owner struct {
	m     system.Machine
	store *Store
	lock  HeldLock

	tasks   chan func()
	closing chan struct{}
	closed  chan struct{}
	// turn is held during each call on the record. It keeps writes in order, also if one was left behind.
	turn chan struct{}

	// Only the goroutine uses the rest.
	phase  phase
	beats  <-chan struct{} // nil until the job has started
	record backends.Record // this run's
	claim  windowClaim

	// These are as they were when the lock was taken.
	summary          backends.Note // the first line of the history
	schedule         backends.Note
	unchangedHistory backends.Note // empty once this run has amended it
	readersHaveEnded bool          // the leases show that no reader has crashed

	last          backends.Record // the one that was loaded last
	loadedGaps    int             // how many gaps the lock had had by then
	previous      backends.RunID  // the other run whose record was last seen
	mustNoteAgain bool            // the history has not been told of this guest, or of a record that was found in place of this run's
	predecessor   backends.RunID  // the run that the history had counted last when the start was noted
}

// Own starts the owner of a run's state. The caller must call Close.
func (s *Store) Own(held HeldLock, claim backends.Claim, program string, snapshot Snapshot) *Owner {
	self := s.m.Self()
	process := backends.Process{
		Host:    self.Host,
		User:    self.User,
		PID:     self.PID,
		Program: strings.ToValidUTF8(program[:min(len(program), maxProgramBytes)], "?"),
		Started: s.m.Wall(),
	}
	o := &Owner{
		m:                s.m,
		store:            s,
		lock:             held,
		tasks:            make(chan func()),
		closing:          make(chan struct{}),
		closed:           make(chan struct{}),
		turn:             make(chan struct{}, 1),
		record:           backends.Record{Claim: claim, Process: process},
		summary:          summaryOf(snapshot.history),
		unchangedHistory: snapshot.history,
		schedule:         snapshot.schedule,
		readersHaveEnded: lock.StoresLeases(s.backend) && snapshot.readersHaveEnded(),
	}
	_ = o.adopt(snapshot.record, snapshot.recordErr, 0) // else the first write loads it again
	go o.serve()
	return o
}

func (o *Owner) serve() {
	defer close(o.closed)
	for {
		select {
		case task := <-o.tasks:
			task()
		case <-o.beats:
			o.poll()
		case <-o.closing:
			return
		}
	}
}

func (o *Owner) do(task func()) {
	done := make(chan struct{})
	o.tasks <- func() {
		defer close(done)
		task()
	}
	<-done
}

// Begin records the start of the run, or returns [AlreadyRan].
// If the server is away, it tries again for the given time.
func (o *Owner) Begin(ctx context.Context, timeout time.Duration) (err error) {
	giveUp := o.m.Now().Add(timeout)
	try := func() error {
		if o.store.OncePer.Applies() {
			return o.claimWindow(ctx)
		}
		if o.store.For != "" {
			return o.store.whileContended(ctx, func() error { return o.save(ctx, system.StoreTime) })
		}
		return o.save(ctx, system.StoreTime)
	}
	o.do(func() {
		o.store.tellHistoryFailed(o.store.expect(ctx, o.summary, o.schedule))
		err = system.Retry(ctx, o.m, try, o.whileHeld(func(err error) time.Duration {
			if !errors.Is(err, backends.ErrUnavailable) {
				return 0
			}
			return o.m.Until(giveUp)
		}))
		if err == nil {
			o.store.storeLabel(ctx, o.record.Claim)
		}
	})
	return err
}

// Listen has the owner look for a request to stop after each renewal of the lock.
func (o *Owner) Listen() {
	o.do(func() { o.beats = o.lock.Beats() })
}

// LookForIntruder returns once the inbox tells of any run that came and went while the lock was gone.
func (o *Owner) LookForIntruder() {
	if o.lock.Gaps() == 0 {
		return
	}
	o.do(func() {
		// The time starts here, or a poll that is under way could use it up.
		ctx, cancel := o.m.WithTimeout(context.Background(), system.StoreTime)
		defer cancel()
		_ = o.refresh(ctx)
	})
}

// An Ending is how a job has ended.
type Ending struct {
	Exit    int
	Stopped backends.StopReason
	// Errors is the end of its stderr, with --keep-errors.
	Errors string
}

// Finish records how the job ended. A start without an end would look like a crash, so then it keeps
// trying until leaveBy.
func (o *Owner) Finish(ending Ending, leaveBy time.Time) {
	ended := o.m.Wall()
	o.do(func() {
		o.record.Ended, o.record.Exit = ended, ending.Exit
		err := o.saveEnd(leaveBy)
		if err != nil && ending.Stopped != backends.ByLoss { // such a run has had its line
			o.tellRecordFailed(err)
		}
		o.noteEnd(ending, true)
	})
}

func (o *Owner) saveEnd(leaveBy time.Time) error {
	if !o.lock.Holds() {
		return errors.New("the lock was lost before that could be written")
	}
	ctx := context.Background()
	limit := system.StoreTime
	try := func() error {
		err := o.save(ctx, limit)
		// The server may be slow rather than away, so the next try gets longer.
		limit = max(system.StoreTime, min(2*limit, o.m.Until(leaveBy)))
		return err
	}
	return system.Retry(ctx, o.m, try, o.whileHeld(func(err error) time.Duration {
		hopeless := errors.Is(err, errNotHolder) || errors.Is(err, backends.ErrNewerRecord)
		if hopeless || o.phase < recordSaved {
			return 0
		}
		return o.m.Until(leaveBy)
	}))
}

func (o *Owner) tellRecordFailed(err error) {
	o.store.Observe(event.Event{Step: event.RecordFailed, Slot: o.record.Slot, Err: err, JobOver: o.phase == recordSaved})
}

// Abort records that the job never started, and reports whether its window is unused for certain.
// A run that wrote no record leaves the last one standing.
func (o *Owner) Abort(exit int) (windowUnused bool) {
	windowUnused = true
	o.do(func() {
		o.record.Ended, o.record.Exit = o.m.Wall(), exit
		oncePer := o.store.OncePer.Applies()
		switch {
		case oncePer && o.phase >= recordSent:
			windowUnused = o.giveBackWindow()
		case o.phase == recordSaved:
			if err := o.saveEnd(o.m.Now()); err != nil && o.lock.Holds() {
				o.tellRecordFailed(err)
			}
		case oncePer && o.phase == startNoted: // the history has it as an attempt
		default:
			return
		}
		o.noteEnd(Ending{}, false)
	})
	return windowUnused
}

// Close ends the goroutine.
func (o *Owner) Close() {
	close(o.closing)
	select {
	case <-o.closed:
	case <-o.m.After(closeTime):
	}
}

// whileHeld waits as long as left says, but not once the lock is lost.
func (o *Owner) whileHeld(left func(error) time.Duration) func(error) system.RetryPolicy {
	return func(err error) system.RetryPolicy {
		if !o.lock.Holds() {
			return system.RetryPolicy{}
		}
		return system.RetryPolicy{Left: left(err)}
	}
}

// poll also puts back a record that was deleted or out of reach. If it fails, the next heartbeat tries again.
func (o *Owner) poll() {
	ctx, cancel := o.m.WithTimeout(context.Background(), system.StoreTime)
	defer cancel()
	if o.lock.Gaps() != o.loadedGaps {
		_ = o.refresh(ctx)
	}
	claim := o.record.Claim
	reason, err := inTurn(ctx, o, func(ctx context.Context) (backends.StopReason, error) {
		return o.store.backend.StopPosted(ctx, claim)
	})
	if reason == backends.ByStop {
		by := o.store.Labels(ctx).StopperOf(claim.Run)
		o.store.Inbox.stoppedBy.CompareAndSwap(nil, &by)
	}
	if reason == backends.ByStop || reason == backends.ByReplace {
		system.Offer(o.store.Inbox.Stops, reason)
	}
	if errors.Is(err, backends.ErrNoRecord) {
		o.loadedGaps = notLoaded
		_ = o.save(ctx, system.StoreTime)
	}
}
