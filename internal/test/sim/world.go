package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"runlock/backends"
	"runlock/guard"
	"runlock/guard/health"
	"runlock/guard/notes"
	"runlock/guard/system"
)

const (
	lockName = "job"
	// horizon is far longer than any scenario takes. A call that has not ended by then is stuck.
	horizon = 3 * time.Hour
	// never is the time of something that has not happened.
	never = time.Duration(1<<62 - 1)
)

// Guard is package guard's entries, on a given system. Only that package's tests can supply them.
type Guard struct {
	Run    func(system.System, backends.Backend, guard.Request) guard.Outcome
	Stop   func(context.Context, system.System, backends.Backend, guard.StopRequest) ([]backends.LockStatus, error)
	Pause  func(context.Context, system.System, backends.Backend, guard.PauseRequest) ([]notes.Pause, error)
	Survey func(context.Context, system.System, backends.Backend, guard.SurveyRequest) ([]health.Report, error)
	Forget func(context.Context, system.System, backends.Backend, string) error
}

// A History is a scenario and what happened in it. Times in it count from the scenario's start.
type History struct {
	Scenario
	start time.Time

	// mu guards all of the simulation's state. Nothing waits while it is held.
	mu        sync.Mutex
	store     store
	processes []*process
	timeline  []entry
	wipes     []wipe
	surveys   []survey
	// beforeLast and afterLast are the surveys around the last run, when nothing else is running.
	beforeLast, afterLast survey
	landed                int // faults that hit something
}

type entry struct {
	at     time.Duration
	who    *process
	format string
	args   []any
}

func newHistory(s Scenario) *History {
	s.Faults = slices.Clone(s.Faults)
	return &History{Scenario: s, start: time.Now(), store: store{
		slots: map[backends.Key]*slot{}, notes: map[backends.NoteKey][]byte{},
		sessions: map[place]*slot{}, leases: map[backends.Key]*lease{},
	}}
}

// Play runs a scenario, and then one more plain run, to show that nothing sticks. Call it inside a synctest bubble.
func Play(g Guard, s Scenario) *History {
	h := newHistory(s)
	var calls sync.WaitGroup
	for _, call := range s.Calls {
		p := h.newProcess(call)
		calls.Go(func() { p.live(g) })
	}
	for i, f := range s.Faults {
		calls.Go(func() { h.inject(i, f) })
	}
	for _, at := range s.Surveys {
		calls.Go(func() {
			time.Sleep(at)
			h.survey(g, false)
		})
	}
	deadline := time.AfterFunc(horizon, h.endStuckCalls)
	calls.Wait()
	deadline.Stop()

	// This outlasts pauses, a dead holder's lease, its survivors, and writes on their way.
	time.Sleep(10*s.scale() + time.Minute)
	h.beforeLast = h.survey(g, true)
	last := Call{At: h.now(), Request: guard.Request{Slots: 1}}
	if s.Sharing {
		last.With = []guard.Need{{Name: sharedNames[1]}, {Name: sharedNames[2]}}
	}
	h.newProcess(last).live(g)
	h.afterLast = h.survey(g, true)
	time.Sleep(time.Minute) // for the calls that guard has left behind
	return h
}

func (h *History) now() time.Duration { return time.Since(h.start) }

func (h *History) locked(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

// note adds to the timeline. The caller holds h.mu.
func (h *History) note(who *process, format string, args ...any) {
	h.timeline = append(h.timeline, entry{h.now(), who, format, args})
}

func (h *History) newProcess(call Call) *process {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := &process{
		Call:   call,
		h:      h,
		number: len(h.processes) + 1,
		dice:   dice{rand.New(rand.NewPCG(h.Seed, uint64(len(h.processes)+1)))},
	}
	p.init()
	h.processes = append(h.processes, p)
	return p
}

func (h *History) endStuckCalls() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.processes {
		if p.ended == never {
			p.stuck = true
			p.kill()
		}
	}
}

// inject makes a fault happen. Those of a link need no action, since each call looks them up.
func (h *History) inject(i int, f Fault) {
	time.Sleep(f.At - f.Lag)
	var behind replica
	if f.Lag > 0 {
		h.locked(func() { behind = h.replicate() })
		time.Sleep(f.Lag)
	}
	h.mu.Lock()
	if holder := h.store.activeGrant(backends.Key{Name: lockName, Slot: 1}); holder != nil && f.OnHolder {
		h.Faults[i].Call = holder.p.number - 1
	}
	p := h.processes[h.Faults[i].Call]
	if h.hit(f, p) {
		h.landed++
		h.note(p, "FAULT: %v (%v)", f.Kind, f.For)
	}
	if f.Lag > 0 {
		h.promote(behind)
		h.note(p, "FAULT: the new server lacks the writes of the last %v", f.Lag)
	}
	h.mu.Unlock()
	time.Sleep(f.For)
}

func (h *History) hit(f Fault, p *process) bool {
	if f.Kind == Restart && h.Kind == Session {
		for _, q := range h.processes {
			h.store.takeAway(q)
		}
	}
	if p.ended != never && !f.Kind.hitsAllHosts() {
		return false
	}
	switch f.Kind {
	case TakeAway:
		return h.store.takeAway(p)
	case Freeze:
		return p.freeze(f.For)
	case Kill:
		p.kill()
	case Term:
		p.signal(syscall.SIGTERM)
	case Stall, Slow, Errors, LateWrites, Restart, Backup, faultKinds:
	}
	return true
}

// linkFaults returns the faults of a host's link that touch a span of time.
func (h *History) linkFaults(host int, during span) (faults []Fault) {
	for _, f := range h.Faults {
		if f.Kind.hitsLink() && (h.Calls[f.Call].Host == host || f.Kind.hitsAllHosts()) &&
			during.meets(span{f.At, f.At + f.For}) {
			faults = append(faults, f)
		}
	}
	return faults
}

// Runs returns how many times runlock was called, and how many faults hit it.
func (h *History) Runs() (runs, faults int) { return len(h.processes), h.landed }

// Timeline tells the whole story, a line for each event.
func (h *History) Timeline() string {
	var out strings.Builder
	fmt.Fprintf(&out, "seed %d: %v backend, lease %v, records %v, stored leases %v, "+
		"cluster %v, only leases %v, clocks off by %v\n",
		h.Seed, h.Kind, h.Lease, !h.NoStore, h.Leases, h.Cluster, h.NoSessions, h.Skews)
	for _, e := range h.timeline {
		fmt.Fprintf(&out, "%12.6fs  %v on host %d: %s\n", e.at.Seconds(), e.who, e.who.Host,
			fmt.Sprintf(e.format, e.args...))
	}
	return out.String()
}

func (h *History) any(match func(*process) bool) bool { return slices.ContainsFunc(h.processes, match) }
