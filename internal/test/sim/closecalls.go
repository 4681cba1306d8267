package sim

import (
	"time"

	"runlock/guard"
	"runlock/guard/supervise"
)

// A CloseCall is a scenario whose faults must be so well timed that a drawn one has them only once
// in many thousands. So it is played many times, each a little later.
type CloseCall struct {
	Name  string
	tries int
	step  time.Duration
	plan  func(shift time.Duration) Scenario
}

// Scenarios returns a scenario for each try. Unless the plan says otherwise, two hosts have true clocks.
func (c CloseCall) Scenarios() (all []Scenario) {
	for i := range c.tries {
		s := c.plan(time.Duration(i) * c.step)
		s.Seed = uint64(i)
		if s.Skews == nil {
			s.Skews = []time.Duration{0, 0}
		}
		all = append(all, s)
	}
	return all
}

const (
	second     = time.Second
	milli      = time.Millisecond
	micro      = time.Microsecond
	shortLease = 3 * second
)

var (
	plain     = guard.Request{Slots: 1}
	waiting   = guard.Request{Slots: 1, Wait: guard.Forever}
	replacing = guard.Request{Slots: 1, Replace: true}
	oncePer   = guard.Request{Slots: 1, OncePer: time.Minute}
	twoTries  = guard.Request{Slots: 1, OncePer: time.Minute, Attempts: 2}
	failing   = JobPlan{Code: 1}
	longJob   = JobPlan{Length: time.Minute, CleanUp: time.Hour}
)

// CloseCalls are played beside the drawn scenarios.
var CloseCalls = []CloseCall{
	{"lock taken from a run that is giving its window back", 400, 70 * micro, func(at time.Duration) Scenario {
		return Scenario{
			Kind: Token, Lease: shortLease,
			Calls: []Call{
				{Request: oncePer, Job: JobPlan{Missing: true}},
				{At: at, Request: plain},
				{At: second, Request: oncePer},
			},
			Faults: []Fault{{Kind: TakeAway, At: at}},
		}
	}},
	{"late answer to a heartbeat, then silence", 60, 200 * micro, func(shift time.Duration) Scenario {
		at := 500*milli + shift
		return Scenario{
			Kind: Token, Lease: shortLease,
			Calls: []Call{{Request: guard.Request{Slots: 1, Limits: supervise.Limits{Grace: time.Hour}}, Job: longJob}},
			Faults: []Fault{
				{Kind: Stall, At: at, For: second},
				{Kind: Stall, At: at + 1003*milli, For: time.Minute},
			},
		}
	}},
	{"claim of a window lands after its run has left", 20, 0, func(time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: 30 * second,
			Calls:  []Call{{Request: oncePer}, {At: 20 * second, Request: oncePer}},
			Faults: []Fault{{Kind: LateWrites, For: second}},
		}
	}},
	{"frozen waiter gets the lock, loses it, and wakes after its wait", 1, 0, func(time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: shortLease,
			Calls: []Call{
				{Request: plain, Job: JobPlan{Length: 2 * second}},
				{At: second / 2, Request: guard.Request{Slots: 1, Wait: 4 * second}},
			},
			Faults: []Fault{{Kind: Freeze, Call: 1, At: second, For: 10 * second}},
		}
	}},
	{"record of a run that was asked to stop is overwritten", 40, 200 * micro, func(at time.Duration) Scenario {
		return Scenario{
			Kind: Kernel,
			Calls: []Call{
				{Request: plain},
				{Host: 1, At: 50 * milli, Request: guard.Request{Slots: 1, Limits: supervise.Limits{Grace: second}}, Job: longJob},
				{Host: 1, At: 100 * milli, Stop: true, Request: waiting},
			},
			Faults: []Fault{{Kind: Stall, At: at, For: 200 * milli}, {Kind: TakeAway, At: 40 * milli}},
		}
	}},
	{"run succeeds after its successor has listed it as crashed", 1, 0, func(time.Duration) Scenario {
		return Scenario{
			Kind: Kernel,
			Calls: []Call{
				{Request: guard.Request{Slots: 1, Limits: supervise.Limits{ContinueOnLoss: true}}, Job: JobPlan{Length: 100 * milli}},
				{Host: 1, At: 50 * milli, Request: guard.Request{Slots: 1, Limits: supervise.Limits{Grace: second}}, Job: longJob},
				{Host: 1, At: 90 * milli, Stop: true, Request: waiting},
			},
			Faults: []Fault{{Kind: TakeAway, At: 40 * milli}},
		}
	}},
	{"signal between an attempt and its claim", 60, 300 * micro, func(at time.Duration) Scenario {
		return Scenario{
			Kind: Kernel,
			Calls: []Call{
				{Request: twoTries, Job: failing},
				{At: second, Request: twoTries, Job: failing},
				{At: 2 * second, Request: twoTries, Job: failing},
			},
			Faults: []Fault{{Kind: Term, At: at}},
		}
	}},
	{"session comes back while a run without a job is leaving", 60, 500 * micro, func(at time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: 30 * second, Leases: true,
			Calls:  []Call{{Request: plain, Job: JobPlan{Unstartable: true}}},
			Faults: []Fault{{Kind: TakeAway, At: at}},
		}
	}},
	{"lock taken from a stalled attempt, and the next one succeeds", 100, 200 * micro,
		func(at time.Duration) Scenario {
			return Scenario{
				Kind: Token, Lease: 30 * second,
				Calls:  []Call{{Request: twoTries}, {Host: 1, At: 100 * milli, Request: twoTries}},
				Faults: []Fault{{Kind: Stall, At: at, For: second}, {Kind: TakeAway, At: 50 * milli}},
			}
		}},
	{"lock taken from a stalled run that replaces", 100, 200 * micro, func(at time.Duration) Scenario {
		return Scenario{
			Kind: Token, Lease: 30 * second,
			Calls:  []Call{{Request: replacing}, {Host: 1, At: 200 * milli, Request: replacing}},
			Faults: []Fault{{Kind: Stall, At: at, For: second}, {Kind: TakeAway, At: 50 * milli}},
		}
	}},
	{"run frozen past its lease on its way to the job", 100, 200 * micro, func(at time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: shortLease, Leases: true,
			Calls: []Call{
				{Request: twoTries, Job: JobPlan{Length: 20 * second}},
				{
					Host:    1,
					At:      second,
					Request: guard.Request{Slots: 1, OncePer: time.Minute, Attempts: 2, Wait: guard.Forever},
				},
			},
			Faults: []Fault{{Kind: Freeze, At: at, For: 10 * second}},
		}
	}},
	{"last check of a lost lock gets no answer", 10, milli, func(shift time.Duration) Scenario {
		return Scenario{
			Kind: Token, Lease: 30 * second,
			Calls: []Call{
				{Request: plain, Job: JobPlan{Length: 2 * second}},
				{Host: 1, At: second + shift, Request: plain, Job: JobPlan{Length: 5 * second}},
			},
			Faults: []Fault{{Kind: TakeAway, At: second}, {Kind: Stall, At: 1500 * milli, For: time.Minute}},
		}
	}},
	{"failover loses a lone lease during a short job", 5, milli, func(shift time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: 30 * second, Leases: true, NoSessions: true,
			Calls: []Call{
				{Request: plain, Job: JobPlan{Length: second}},
				{Host: 1, At: 200*milli + shift, Request: plain, Job: JobPlan{Length: 2 * second}},
			},
			Faults: []Fault{{Kind: Restart, At: 100 * milli, For: milli, Lag: 100 * milli}},
		}
	}},
	{"failover loses the renewals, and the newcomer's record looks like an old one", 5, milli, func(shift time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: 30 * second, Leases: true, NoSessions: true, Skews: []time.Duration{0, -5 * time.Minute},
			Calls: []Call{
				{Request: plain, Job: JobPlan{Length: 3 * time.Minute}},
				{Host: 1, At: 51100*milli + shift, Request: plain, Job: JobPlan{Length: 3 * time.Minute}},
			},
			Faults: []Fault{{Kind: Restart, At: 51 * second, For: milli, Lag: 45 * second}},
		}
	}},
	{"pauses cannot be read", 40, 200 * micro, func(shift time.Duration) Scenario {
		return Scenario{
			Kind: Token, Lease: shortLease,
			Calls: []Call{
				{Request: plain, Job: JobPlan{Length: second}},
				{Host: 1, At: 100 * milli, Request: waiting},
				{At: 500 * milli, Pause: &guard.PauseRequest{Name: lockName, For: 10 * second}},
				{Host: 1, At: 2 * second, Request: plain},
			},
			Faults: []Fault{{Kind: Errors, Call: 3, At: 2 * second, For: shift}},
		}
	}},
	{"each run is replaced by the next", 1, 0, func(time.Duration) Scenario {
		s := Scenario{Kind: Kernel}
		for i := range oftenReplaced + 1 {
			at := time.Duration(i) * 10 * second
			s.Calls = append(s.Calls, Call{At: at, Request: replacing, Job: JobPlan{Length: time.Minute}})
			s.Surveys = append(s.Surveys, at+9*second)
		}
		return s
	}},
	{"monitor can read the records, but not the notes", 20, 200 * micro, func(shift time.Duration) Scenario {
		return Scenario{
			Kind:    Kernel,
			Calls:   []Call{{Request: guard.Request{Slots: 1, ExpectEvery: second}}},
			Faults:  []Fault{{Kind: Errors, At: 5*second + shift, For: second}},
			Surveys: []time.Duration{5 * second},
		}
	}},
	{"success is held up until after a later one", 20, 500 * micro, func(shift time.Duration) Scenario {
		twoSlots := guard.Request{Slots: 2}
		return Scenario{
			Kind: Kernel,
			Calls: []Call{
				{Request: twoSlots, Job: JobPlan{Length: second}},
				{Host: 1, At: 500 * milli, Request: twoSlots, Job: JobPlan{Length: second}},
			},
			Faults: []Fault{{Kind: Stall, At: 1010*milli + shift, For: second}},
		}
	}},
	{"run comes and goes just before the job's end", 1, 0, func(time.Duration) Scenario {
		return Scenario{
			Kind: Kernel,
			Calls: []Call{
				{Request: plain, Job: JobPlan{Length: 500 * milli}},
				{Host: 1, At: 200 * milli, Request: plain, Job: JobPlan{Length: 100 * milli}},
			},
			Faults: []Fault{{Kind: TakeAway, At: 100 * milli}},
		}
	}},
	{"two pauses between two successes", 30, second, func(shift time.Duration) Scenario {
		return Scenario{
			Kind: Kernel,
			Calls: []Call{
				{Request: guard.Request{Slots: 1, ExpectEvery: 10 * second}},
				{At: 5 * second, Pause: &guard.PauseRequest{Name: lockName, For: 7 * second}},
				{At: 18 * second, Pause: &guard.PauseRequest{For: 7 * second}},
			},
			Surveys: []time.Duration{shift + second/2},
		}
	}},
	{"run with a wrong clock records its end in another slot, and is killed", 40, 300 * micro,
		func(shift time.Duration) Scenario {
			twoSlots := guard.Request{Slots: 2}
			return Scenario{
				Kind: Kernel, Skews: []time.Duration{0, time.Hour},
				Calls: []Call{
					{Request: twoSlots, Job: JobPlan{Length: 500 * milli}},
					{Host: 1, At: 100 * milli, Request: twoSlots, Job: JobPlan{Length: second}},
				},
				Faults: []Fault{{Kind: Kill, Call: 1, At: 1110*milli + shift}},
			}
		}},
	{"run comes and goes after a record that landed with an error", 1, 0, func(time.Duration) Scenario {
		return Scenario{
			Kind: Kernel,
			Calls: []Call{
				{Request: plain, Job: JobPlan{Length: 500 * milli}},
				{Host: 1, At: 200 * milli, Request: plain, Job: JobPlan{Length: 100 * milli}},
			},
			Faults: []Fault{{Kind: LateWrites, For: 50 * milli}, {Kind: TakeAway, At: 100 * milli}},
		}
	}},
	{"run of the next window comes and goes, and has an attempt left", 1, 0, func(time.Duration) Scenario {
		return Scenario{
			Kind: Kernel, Skews: []time.Duration{0, 20 * second},
			Calls: []Call{
				{
					At:      45 * second,
					Request: guard.Request{Slots: 1, OncePer: time.Minute, Limits: supervise.Limits{ContinueOnLoss: true}},
					Job:     JobPlan{Length: 3 * second},
				},
				{Host: 1, At: 45200 * milli, Request: twoTries, Job: failing},
				{Host: 1, At: 50 * second, Request: twoTries},
			},
			Faults: []Fault{{Kind: TakeAway, At: 45100 * milli}},
		}
	}},
	{"failover sets a free lease back while a run is taking it", 30, 300 * micro, func(at time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: shortLease, Leases: true, NoSessions: true,
			Calls:  []Call{{Request: plain}, {At: second, Request: plain}, {At: 2 * second, Request: plain}},
			Faults: []Fault{{Kind: Restart, At: 2*second + at, For: micro, Lag: 1500 * milli}},
		}
	}},
	{"waiter is killed, and the next one on its host waits only briefly", 1, 0, func(time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: 30 * second, Leases: true,
			Calls: []Call{
				{Request: plain, Job: JobPlan{Length: second}},
				{At: 100 * milli, Request: waiting},
				{At: 700 * milli, Request: guard.Request{Slots: 1, Wait: 3 * second}},
			},
			Faults: []Fault{{Kind: Kill, Call: 1, At: 500 * milli}},
		}
	}},
	{"waiter gets the lock, and cannot remove its place", 60, 500 * micro, func(shift time.Duration) Scenario {
		trigger := guard.Request{Slots: 1, Wait: guard.Forever, MaxWaiting: 1}
		return Scenario{
			Kind: Kernel,
			Calls: []Call{
				{Request: plain, Job: JobPlan{Length: second}},
				{Host: 1, At: 100 * milli, Request: trigger, Job: JobPlan{Length: 10 * second}},
				{At: 3 * second, Request: trigger},
			},
			Faults: []Fault{{Kind: Errors, Call: 1, At: second + 15*milli + shift, For: 5 * milli}},
		}
	}},
	{"pause is set while a run is taking its lease in a cluster", 1000, 5 * micro, func(shift time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: shortLease, Leases: true, Cluster: true,
			Calls: []Call{
				{Request: plain},
				{At: second + 2*milli, Pause: &guard.PauseRequest{Name: lockName, For: 10 * second}},
				{Host: 1, At: second + shift, Request: plain},
			},
		}
	}},
	{"signal while a lease is on its way", 60, 200 * micro, func(at time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: 30 * second, Leases: true, NoSessions: true,
			Calls: []Call{
				{Request: plain},
				{At: second, Request: plain},
				{Host: 1, At: 2 * second, Stop: true, Request: waiting},
			},
			Faults: []Fault{{Kind: Term, Call: 1, At: second + at}},
		}
	}},
	{"signal while a place is on its way", 200, 70 * micro, func(shift time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: 30 * second, Leases: true,
			Calls: []Call{
				{Request: plain, Job: JobPlan{Length: second}},
				{Host: 1, At: 100 * milli, Request: waiting},
				{At: 700 * milli, Request: guard.Request{Slots: 1, Wait: 3 * second}},
			},
			Faults: []Fault{{Kind: Term, Call: 1, At: 100*milli + shift}},
		}
	}},
	{"failover brings back the record of a crash that the history has lost", 1, 0, func(time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: 6 * second,
			Calls: []Call{
				{Request: plain, Job: longJob},
				{At: 2 * second, Request: plain, Job: JobPlan{Missing: true}},
				{At: 2100 * milli, Request: plain, Job: JobPlan{Length: 10 * second}},
			},
			Faults:  []Fault{{Kind: Kill, At: second}, {Kind: Restart, At: 3 * second, For: micro, Lag: 1500 * milli}},
			Surveys: []time.Duration{5 * second},
		}
	}},
	{"run wakes without its lock beside a live holder", 40, 300 * micro, wakesBesideHolder(plain)},
	{"run with a window wakes beside a live holder", 40, 300 * micro, wakesBesideHolder(oncePer)},
	{"reader comes after a backup, before the writer has a lease", 5, 100 * milli, func(shift time.Duration) Scenario {
		return Scenario{
			Kind: Session, Lease: 30 * second, Leases: true, Sharing: true,
			Calls: []Call{
				{At: second, Request: guard.Request{Name: lockName, Slots: 1}, Job: longJob},
				{Host: 1, At: 5*second + shift, Request: guard.Request{Name: lockName, Slots: 1, Shared: true}, Job: JobPlan{Length: second}},
			},
			Faults: []Fault{{Kind: Backup, For: 5 * second}},
		}
	}},
}

// wakesBesideHolder has the holder fail after a success in another slot. That failure is hidden
// if the sleeper has listed the holder as crashed.
func wakesBesideHolder(sleeper guard.Request) func(time.Duration) Scenario {
	return func(at time.Duration) Scenario {
		return Scenario{
			Kind: Token, Lease: shortLease,
			Calls: []Call{
				{Request: sleeper},
				{Host: 1, At: 4 * second, Request: plain, Job: JobPlan{Length: 4 * second, Code: 1}},
				{Host: 1, At: 6 * second, Request: guard.Request{Slots: 2}},
			},
			Faults: []Fault{{Kind: Freeze, At: at, For: 5 * second}},
		}
	}
}
