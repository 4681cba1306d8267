package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"runlock/backends"
	"runlock/guard"
	"runlock/guard/event"
	"runlock/guard/job"
	"runlock/guard/system"
)

// A process is one runlock. It is the [system.System] that guard sees, and notes what guard does.
type process struct {
	Call
	h       *History
	number  int
	dice    dice
	signals chan os.Signal
	ctx     context.Context // ends with the process
	cancel  context.CancelFunc

	// What happened to it.
	frozen        span
	drops         []time.Duration // when its lock or session was taken away
	hits          []hit
	killed, stuck bool
	signalled     bool
	killTimer     *time.Timer
	shown         context.Context // ends when it no longer shows itself as waiting
	shownAs       backends.RunID

	// What it did. A time is never if the thing has not happened.
	ended          time.Duration
	outcome        guard.Outcome
	err            error // of a call that is not a run
	remaining      int   // holders that stop gave up on
	job            *simJob
	lost           time.Duration // when it first reported a loss
	fence          uint64
	waited         bool
	locked         bool // it has told that it has the lock
	leaseFailed    bool // it has told that it goes on without a lease
	historyFailed  bool // it has told that it cannot use the notes
	grants         []*grant
	refused        map[int]bool  // for each slot, whether the last attempt found a holder
	claimed        bool          // it sent a record with its own window
	saves          []save        // its records that landed
	noted          time.Duration // when its last change to the history landed, or zero
	succeeded      time.Duration // when its record of a success landed
	asked          time.Duration // when its place among the replacing runs was stored
	inReplaceOrder bool          // it was told so
	victims        []*process    // those that it asked to stop
	queued         time.Duration // when its first place in the queue was stored
	gaveUp         time.Duration // when it removed its own place
	served         time.Duration // when it told that it has the lock
	slot           int           // which one
}

// A save is a record that has reached the store.
type save struct {
	at time.Duration
	backends.Record
}

func (p *process) init() {
	p.ended, p.lost, p.succeeded, p.asked = never, never, never, never
	p.queued, p.gaveUp, p.served = never, never, never
	p.frozen = span{never, never}
	p.signals, p.refused = make(chan os.Signal, 16), map[int]bool{}
	p.ctx, p.cancel = context.WithCancel(context.Background())
}

func (p *process) String() string {
	if p.number == 0 {
		return "the monitor"
	}
	return fmt.Sprint("run ", p.number)
}

func (p *process) life() span { return span{p.At, p.ended} }

// live is the process from its start to its exit.
func (p *process) live(g Guard) {
	h := p.h
	time.Sleep(p.At - h.now())
	h.locked(func() { h.note(p, "%v", p.Call) })
	var outcome guard.Outcome
	var remaining []backends.LockStatus
	var err error
	switch {
	case p.Pause != nil:
		_, err = g.Pause(p.ctx, p, p.backend(), *p.Pause)
	case p.Forget:
		err = g.Forget(p.ctx, p, p.backend(), lockName)
	case p.Stop:
		remaining, err = g.Stop(p.ctx, p, p.backend(), guard.StopRequest{
			Name: lockName, Wait: p.Wait, Observe: p.observe,
		})
	default:
		req := p.Request
		req.Name, req.Argv, req.Observe, req.ExitStatus = cmp.Or(req.Name, lockName), []string{"job"}, p.observe, exitStatus
		outcome = g.Run(p, p.backend(), req)
	}
	p.awaitThaw()
	h.locked(func() {
		if p.ended == never {
			p.outcome, p.remaining, p.err = outcome, len(remaining), err
			h.note(p, "exits: %v", ending{p})
			p.exit()
		}
	})
}

func exitStatus(o guard.Outcome) int {
	if o.Result != guard.Ran || o.Stopped != "" || o.Signal != 0 {
		return 125
	}
	return o.Code
}

// exit does what the kernel does when a process ends. The caller holds h.mu.
func (p *process) exit() {
	p.ended = p.h.now()
	p.frozen.to = min(p.frozen.to, max(p.frozen.from, p.ended))
	p.cancel()
	for _, g := range p.grants {
		g.orphaned()
	}
}

// kill ends the process at once. Its goroutines run on until guard returns, but nothing that they do has an effect.
func (p *process) kill() {
	p.killed = true
	p.exit()
	if p.job != nil {
		p.job.endFirstAt(p.h.now(), syscall.SIGKILL)
		if !p.Job.Escapes {
			p.job.endAt(p.h.now(), syscall.SIGKILL)
		}
	}
	p.signal(syscall.SIGTERM)
}

func (p *process) signal(sig syscall.Signal) {
	p.signalled = true
	p.AfterFunc(0, func() { p.signals <- sig })
}

func (p *process) freeze(d time.Duration) bool {
	if p.frozen.from != never {
		return false
	}
	p.frozen = span{p.h.now(), p.h.now() + d}
	return true
}

// awaitThaw is at the start of all that guard can ask of the system. A goroutine has no other way
// to affect the world, so stopping each at its next request suspends the whole process.
func (p *process) awaitThaw() {
	var left time.Duration
	p.h.locked(func() {
		if now := p.h.now(); p.ended == never && p.frozen.from <= now && now < p.frozen.to {
			left = p.frozen.to - now + p.dice.upTo(time.Millisecond) // they wake in any order
		}
	})
	if left > 0 {
		time.Sleep(left)
	}
}

// act does something for a process that is awake and has not ended.
func (p *process) act(change func()) {
	p.awaitThaw()
	p.h.locked(func() {
		if p.ended == never {
			change()
		}
	})
}

func (p *process) observe(e event.Event) {
	p.act(func() {
		p.waited = p.waited || e.Step == event.Waiting
		p.locked = p.locked || e.Step == event.Locked
		p.leaseFailed = p.leaseFailed || e.Step == event.LeaseFailed
		p.historyFailed = p.historyFailed || e.Step == event.HistoryFailed
		if e.Step == event.Locked {
			p.served, p.slot = p.h.now(), e.Slot
		}
		if e.Step == event.Lost {
			p.lost = min(p.lost, p.h.now())
		}
		p.h.note(p, "%v", report{e})
	})
}

func (p *process) Now() time.Time {
	p.awaitThaw()
	return time.Now()
}

func (p *process) Wall() time.Time { return p.Now().Add(p.h.Skews[p.Host]).UTC() }

func (p *process) AfterFunc(d time.Duration, f func()) func() bool {
	return time.AfterFunc(d, func() {
		p.awaitThaw()
		f()
	}).Stop
}

func (p *process) WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	if d <= 0 {
		cancel()
	}
	stop := p.AfterFunc(d, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (p *process) Random() (n uint64) {
	p.h.locked(func() { n = p.dice.Uint64() })
	return n
}

func (p *process) Self() system.Identity {
	return system.Identity{Host: fmt.Sprint("host ", p.Host), User: "sim", PID: p.number}
}

func (p *process) Ancestors() []job.Ancestor       { return nil }
func (p *process) WatchParent() func() bool        { return func() bool { return false } }
func (p *process) OtherRuns(string) []job.OtherRun { return nil }
func (p *process) OpenedSameStdout(int) bool       { return false }
func (p *process) Getenv(string) string            { return "" }
func (p *process) Catch() (chan os.Signal, <-chan struct{}) {
	ready := make(chan struct{})
	close(ready)
	return p.signals, ready
}

func (p *process) ProcessID() string { return p.String() }

func (p *process) ProcessEnded(id string) (ended bool) {
	p.act(func() {
		ended = p.h.any(func(q *process) bool {
			return q.ended != never && q.Host == p.Host && q.ProcessID() == id
		})
	})
	return ended
}

func (p *process) ShowWaiting(run backends.RunID) func() {
	waiting, stop := context.WithCancel(p.ctx)
	p.act(func() { p.shown, p.shownAs = waiting, run })
	return stop
}

// WatchWaiter fails on the hosts with odd numbers, as it does on some systems.
func (p *process) WatchWaiter(run backends.RunID, left func()) (stop func(), ok bool) {
	p.act(func() {
		for _, q := range p.h.processes {
			if q.shownAs == run && q.Host == p.Host && p.Host%2 == 0 && q.shown.Err() == nil {
				stopCall := context.AfterFunc(q.shown, func() { p.AfterFunc(time.Microsecond, left) })
				stop, ok = func() { stopCall() }, true
			}
		}
	})
	return stop, ok
}

func (p *process) Find(string) error {
	if p.Job.Missing {
		return &job.StartError{Missing: true, Cause: errors.New("no such file")}
	}
	return nil
}

func (p *process) FindSurvivor(lock job.LockIDs) (s job.Survivor, found bool) {
	p.act(func() {
		for _, q := range p.h.processes {
			if q.killed && q.Host == p.Host && q.job != nil && slices.Contains(q.job.locks, lock[0]) &&
				q.job.worked.to > p.h.now() {
				s.PID, found, p.refused[q.job.slot] = q.job.PID(), true, true
			}
		}
	})
	return s, found
}

func (p *process) SetKillTimer(awakeAt, killAt time.Time) {
	p.StopKillTimer()
	p.act(func() {
		asleep := span{awakeAt.Sub(p.h.start), killAt.Sub(p.h.start)}
		p.killTimer = time.AfterFunc(time.Until(killAt), func() {
			p.h.locked(func() {
				if p.ended == never && p.frozen.contains(asleep.from) && p.frozen.contains(asleep.to) {
					p.h.note(p, "is killed by the kernel's timer")
					p.kill()
				}
			})
		})
	})
}

func (p *process) StopKillTimer() {
	p.act(func() {
		if p.killTimer != nil {
			p.killTimer.Stop()
		}
	})
}

func (p *process) Start(spec job.Spec) (system.Job, error) {
	if err := p.Find(""); err != nil {
		return nil, err
	}
	var started *simJob
	p.act(func() {
		if !p.Job.Unstartable {
			started = p.startJob(spec.Lock)
			for _, variable := range spec.Env {
				_, _ = fmt.Sscanf(variable, "RUNLOCK_FENCE=%d", &p.fence)
				_, _ = fmt.Sscanf(variable, "RUNLOCK_SLOT=%d", &started.slot)
			}
		}
	})
	if started == nil {
		return nil, &job.StartError{Cause: syscall.ENOEXEC}
	}
	return started, nil
}
