package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"runlock/guard"
	"runlock/guard/supervise"
)

// A Kind is the way in which a backend behaves.
type Kind int

// The kinds of backend.
const (
	Kernel  Kind = iota // like flock: no lease, and a lock goes with its process
	Session             // like MySQL: a lock goes with its connection, or when its lease ends
	Token               // like mkdir: a lock stays until its lease ends, and calls cannot be cancelled
	kinds
)

func (k Kind) String() string { return [...]string{"kernel", "session", "token"}[k] }

// A Scenario is one lock, and all that is going to happen to it.
type Scenario struct {
	Seed    uint64
	Kind    Kind
	Lease   time.Duration
	NoStore bool
	// Leases gives a Session backend stored leases. Cluster then puts each host on a node of its own,
	// which knows only its own sessions.
	Leases, Cluster bool
	// NoSessions takes the sessions away from a backend with Leases.
	NoSessions bool
	// Sharing is true for a scenario of [DrawSharing].
	Sharing bool
	Skews   []time.Duration // of each host's clock
	Calls   []Call
	Faults  []Fault
	// Surveys are the times at which a monitor on host 0 asks for the verdict, besides the end.
	Surveys []time.Duration
}

// A Call is one use of the command.
type Call struct {
	Host int
	At   time.Duration
	// Stop makes it runlock stop, of whose Request only Wait counts.
	Stop bool
	// Pause makes it --pause or --resume.
	Pause *guard.PauseRequest
	// Forget makes it --forget.
	Forget bool
	// Leaseless makes it a client that keeps no lease although others do.
	Leaseless bool
	guard.Request
	Job JobPlan
}

// isRun reports whether the call has a job to run.
func (c Call) isRun() bool { return !c.Stop && !c.Forget && c.Pause == nil }

// A JobPlan says how a job behaves.
type JobPlan struct {
	Length  time.Duration
	CleanUp time.Duration // how long it goes on after TERM
	Code    int
	// Forks has the first process leave at once on TERM, and a child do the cleaning up.
	Forks bool
	// Crashes has the first process die of a signal after Length, and leave a child behind.
	Crashes bool
	// Daemon is how long a child goes on after a normal exit. It is part of the job only with --hold-for-children.
	Daemon time.Duration
	// Escapes has the work done outside the job's process group, so that kill -9 of runlock does not end it.
	Escapes bool
	// Missing is a command that does not exist. Unstartable is one that fails only when it is started.
	Missing, Unstartable bool
}

// A FaultKind is something that can go wrong.
type FaultKind int

// The faults. The first six hit the link between a host and the backend.
const (
	Stall      FaultKind = iota // nothing gets through, and all of it arrives afterwards
	Slow                        // each call takes up to three seconds more
	Errors                      // calls fail
	LateWrites                  // writes report a failure, and land all the same
	Restart                     // a server drops all sessions, and is away for every host. Other backends only fail
	Backup                      // no host can write a lease
	TakeAway                    // someone removes the lock from under its holder
	Freeze                      // runlock is suspended, and its job runs on
	Kill                        // runlock gets kill -9
	Term                        // runlock gets TERM
	faultKinds
)

func (k FaultKind) String() string {
	return [...]string{
		"stall",
		"slow link",
		"errors",
		"late writes",
		"restart",
		"backup",
		"lock taken away",
		"freeze",
		"kill -9",
		"TERM",
	}[k]
}

func (k FaultKind) hitsLink() bool     { return k <= Backup }
func (k FaultKind) hitsAllHosts() bool { return k == Restart || k == Backup }

// A Fault hits a call, or the link of its host.
type Fault struct {
	Kind    FaultKind
	Call    int
	At, For time.Duration
	// OnHolder has it hit whichever call then holds slot 1, if one does.
	OnHolder bool
	// Lag makes a Restart a failover to a replica, which lacks the writes of this much time before.
	Lag time.Duration
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) upTo(most time.Duration) time.Duration { return time.Duration(d.Int64N(int64(most))) }

// anyScale is as likely to give milliseconds as seconds, so that events land inside short steps too.
func (d dice) anyScale(least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), d.Float64()))
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// Draw returns the scenario of a seed.
func Draw(seed uint64) Scenario {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := drawBackend(d, seed)
	s.drawCalls(d)
	for range pick(d, 0, 0, 1, 1, 2, 4) {
		s.drawFault(d)
	}
	if d.oneIn(5) && !s.NoStore {
		s.drawForget(d)
	}
	if d.oneIn(4) && s.Leases && s.sessionIsProof() {
		s.drawLeaseless(d)
	}
	if d.oneIn(5) && s.Kind == Session && !s.NoStore && !s.Cluster {
		s.drawFailover(d)
	}
	if !s.NoStore {
		s.drawMonitoring(d)
	}
	if d.oneIn(4) && !s.NoStore {
		s.drawWaiters(d)
	}
	return s
}

func drawBackend(d dice, seed uint64) Scenario {
	s := Scenario{Seed: seed, Kind: pick(d, Kernel, Token, Session, Session)}
	if s.Kind != Kernel {
		s.Lease = pick(d, 3*time.Second, 6*time.Second, 30*time.Second)
	}
	s.NoStore = s.Kind == Session && d.oneIn(5)
	s.Leases = s.Kind == Session && !s.NoStore && !d.oneIn(4)
	s.Cluster = s.Leases && d.oneIn(3)
	s.NoSessions = s.Leases && !s.Cluster && d.oneIn(4)
	skew := pick(d, 1, time.Second, 20*time.Second)
	for range 1 + d.IntN(4) {
		s.Skews = append(s.Skews, d.upTo(2*skew)-skew)
	}
	return s
}

// drawMoment gives a time at which something is likely to be happening to a call.
func (s *Scenario) drawMoment(d dice, call Call) time.Duration {
	return call.At + pick(d, d.upTo(3*latency), d.upTo(10*latency), d.upTo(call.Job.Length+1), d.upTo(s.scale()))
}

// drawWaiters has most runs wait, so that there is a queue. In some scenarios they are triggers.
func (s *Scenario) drawWaiters(d dice) {
	maxWaiting := pick(d, 0, 0, 1, 1, 2)
	if maxWaiting == 0 && d.oneIn(8) { // so many that some are far back
		model := s.Calls[0]
		for range 10 {
			at := model.At + d.upTo(model.Job.Length+1)
			short := JobPlan{Length: d.upTo(time.Second)}
			s.Calls = append(s.Calls, Call{Host: d.IntN(len(s.Skews)), At: at, Request: guard.Request{Slots: 1}, Job: short})
		}
	}
	for i, call := range s.Calls {
		if call.isRun() && !d.oneIn(8) {
			r := &s.Calls[i].Request
			r.Wait, r.Replace, r.MaxWaiting = pick(d, guard.Forever, guard.Forever, 1+d.upTo(2*s.scale())), false, maxWaiting
		}
	}
}

func (s *Scenario) drawForget(d dice) {
	near := pick(d, s.Calls...)
	at := s.drawMoment(d, near) + pick(d, 0, -min(near.At, 10*latency), near.Job.Length)
	s.Calls = append(s.Calls, Call{Host: d.IntN(len(s.Skews)), At: at, Forget: true})
	if d.oneIn(3) {
		s.drawFault(d)
		f := &s.Faults[len(s.Faults)-1]
		f.Call, f.OnHolder, f.At = len(s.Calls)-1, false, at+d.upTo(10*latency)
	}
}

// drawLeaseless also drops a connection, since only then does it matter who has a lease.
func (s *Scenario) drawLeaseless(d dice) {
	for i, call := range s.Calls {
		s.Calls[i].Leaseless = call.isRun() && d.oneIn(3)
	}
	call := d.IntN(len(s.Calls))
	s.Faults = append(s.Faults, Fault{
		Kind: TakeAway, Call: call, OnHolder: true, At: s.drawMoment(d, s.Calls[call]),
	})
}

func (s *Scenario) drawFailover(d dice) {
	at := s.drawMoment(d, pick(d, s.Calls...))
	s.Faults = append(s.Faults, Fault{
		Kind: Restart,
		At:   at,
		For:  d.anyScale(time.Millisecond, s.scale()),
		Lag:  min(at, d.anyScale(10*time.Millisecond, 2*s.scale())),
	})
}

// sessionIsProof reports whether a lock keeps all other runs out without a stored lease.
func (s *Scenario) sessionIsProof() bool { return !s.Cluster && !s.NoSessions }

// scale is the length that jobs, waits and faults are measured against.
func (s *Scenario) scale() time.Duration { return max(s.Lease, 3*time.Second) }

// drawCalls gives most calls the same flags, as a crontab line on several hosts would, and a few their own.
func (s *Scenario) drawCalls(d dice) {
	period := pick(d, 6*time.Second, time.Minute)
	usual := s.drawFlags(d, period)
	at := d.upTo(time.Minute)
	for range 2 + d.IntN(9) {
		at += pick(d, d.upTo(time.Millisecond), d.anyScale(time.Millisecond, time.Second), d.upTo(s.scale()))
		call := Call{Host: d.IntN(len(s.Skews)), At: at, Request: usual, Stop: !s.NoStore && d.oneIn(14)}
		if d.oneIn(4) {
			call.Request = s.drawFlags(d, period)
		}
		if !s.NoStore && !call.Stop && d.oneIn(14) {
			call.Request, call.Pause = guard.Request{}, &guard.PauseRequest{
				Name: pick(d, "", lockName),
				Host: pick(d, "", "", "host 0"),
				For:  pick(d, 0, d.upTo(s.scale()), d.upTo(2*s.scale())),
			}
		}
		call.Job = JobPlan{
			Length:      pick(d, d.anyScale(time.Millisecond, time.Second), d.upTo(s.scale()), d.upTo(3*s.scale())),
			Code:        pick(d, 0, 0, 1),
			CleanUp:     pick(d, 0, d.upTo(3*time.Second), time.Hour),
			Forks:       d.oneIn(3),
			Crashes:     d.oneIn(15),
			Daemon:      pick(d, 0, d.upTo(s.scale())),
			Escapes:     d.oneIn(3),
			Missing:     d.oneIn(20),
			Unstartable: d.oneIn(20),
		}
		s.Calls = append(s.Calls, call)
	}
}

// drawFlags gives any mix that the command line accepts.
func (s *Scenario) drawFlags(d dice, period time.Duration) guard.Request {
	sometimes := func(n int, value time.Duration) time.Duration {
		if d.oneIn(n) {
			return value
		}
		return 0
	}
	r := guard.Request{
		Slots: 1, Wait: pick(d, 0, 0, 1+d.upTo(2*s.scale()), guard.Forever),
		MinHold: sometimes(6, d.upTo(s.scale())),
		Limits: supervise.Limits{
			MaxTime:          sometimes(6, d.upTo(s.scale())),
			Grace:            pick(d, 0, time.Second, 10*time.Second),
			GraceAfterSignal: d.oneIn(3),
			ContinueOnLoss:   d.oneIn(6),
			HoldForChildren:  d.oneIn(4),
		},
		NameHolders: d.oneIn(3),
	}
	if !s.NoStore {
		r.Replace, r.OncePer, r.AlertAfter = d.oneIn(3), sometimes(3, period), sometimes(8, d.upTo(s.scale()))
	}
	r.IgnorePause = d.oneIn(10)
	if r.OncePer > 0 {
		r.Attempts = pick(d, 0, 2, 3)
	}
	if !r.Replace && r.OncePer == 0 {
		r.Slots = pick(d, 1, 1, 2, 3)
	}
	return r
}

func (s *Scenario) drawFault(d dice) {
	f := Fault{Kind: FaultKind(d.IntN(int(faultKinds))), Call: d.IntN(len(s.Calls)), OnHolder: d.oneIn(2)}
	if f.Kind == Backup && !s.Leases {
		f.Kind = TakeAway
	}
	call := s.Calls[f.Call]
	f.At = s.drawMoment(d, call)
	f.For = pick(d, d.anyScale(time.Millisecond, s.scale()), d.upTo(s.scale()/2), d.upTo(2*s.scale()),
		s.scale()+d.upTo(s.scale()))
	if len(s.Faults) > 0 && d.oneIn(2) { // in the middle of the last one, where a second line of defence is needed
		last := s.Faults[len(s.Faults)-1]
		f.Call, f.OnHolder, f.At = last.Call, last.OnHolder, last.At+d.upTo(last.For+1)
	}
	s.Faults = append(s.Faults, f)
}

// String gives a call as it would be typed.
func (c Call) String() string {
	words := []string{"runlock"}
	flag := func(given bool, format string, args ...any) {
		if given {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	flag(c.Stop, "stop")
	flag(c.Wait == guard.Forever, "-w forever")
	flag(c.Wait > 0 && c.Wait != guard.Forever, "-w %v", c.Wait)
	flag(c.Pause != nil, "--pause %+v", c.Pause)
	flag(c.Forget, "--forget")
	flag(c.Leaseless, "(without a lease)")
	if c.isRun() {
		flag(c.Name != "", "-n %s", c.Name)
		flag(c.Shared, "-s")
		flag(len(c.With) > 0, "with %+v", c.With)
		flag(c.MaxWaiting > 0, "--max-waiting %d", c.MaxWaiting)
		flag(c.Attempts > 0, "--attempts %d", c.Attempts)
		flag(c.IgnorePause, "--ignore-pause")
		flag(c.Slots > 1, "--slots %d", c.Slots)
		flag(c.Replace, "--replace")
		flag(c.OncePer > 0, "--once-per %v", c.OncePer)
		flag(c.AlertAfter > 0, "--alert-after %v", c.AlertAfter)
		flag(c.ExpectEvery > 0, "--expect-every %v", c.ExpectEvery)
		flag(c.ExpectEvery == guard.Never, "--expect-every never")
		flag(c.MinHold > 0, "--min-hold %v", c.MinHold)
		flag(c.MaxTime > 0, "--max-time %v", c.MaxTime)
		flag(c.ContinueOnLoss, "--on-lost continue")
		flag(c.HoldForChildren, "--hold-for-children")
		flag(true, "--grace %v %+v", c.Grace, c.Job)
	}
	return strings.Join(words, " ")
}
