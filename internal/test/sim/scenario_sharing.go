package sim

import (
	"math/rand/v2"
	"time"

	"runlock/guard"
	"runlock/guard/supervise"
)

var sharedNames = []string{lockName, "db", "mail"}

// DrawSharing returns a scenario of readers, writers and runs with several locks. It has at most one fault,
// and none that allows an overlap.
func DrawSharing(seed uint64) Scenario {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := drawBackend(d, seed)
	s.Sharing, s.NoStore, s.Leases = true, false, s.Kind == Session
	for i := range s.Skews {
		s.Skews[i] = d.upTo(s.scale() / 20) // as much as the queue allows
	}
	names := sharedNames[:1+d.IntN(len(sharedNames))]
	at := d.upTo(time.Minute)
	for range 2 + d.IntN(9) {
		at += pick(d, 0, d.upTo(3*latency), d.anyScale(time.Millisecond, time.Second), d.upTo(s.scale()))
		job := JobPlan{
			Length:  pick(d, d.anyScale(time.Millisecond, time.Second), d.upTo(3*s.scale())),
			Code:    pick(d, 0, 1),
			CleanUp: pick(d, 0, time.Hour),
			Escapes: d.oneIn(3),
		}
		s.Calls = append(s.Calls, Call{Host: d.IntN(len(s.Skews)), At: at, Request: s.drawNeeds(d, names), Job: job})
	}
	if d.oneIn(2) {
		s.drawFault(d)
		if f := &s.Faults[0]; f.Kind == TakeAway && !s.Leases {
			f.Kind = Kill
		}
	}
	return s
}

func (s *Scenario) drawNeeds(d dice, names []string) guard.Request {
	r := guard.Request{
		Slots:  1,
		Shared: d.oneIn(2),
		Wait:   pick(d, 0, 1+d.upTo(2*s.scale()), guard.Forever),
		Limits: supervise.Limits{Grace: pick(d, 0, 10*time.Second)},
	}
	for _, i := range d.Perm(len(names)) {
		switch {
		case r.Name == "":
			r.Name = names[i]
		case d.oneIn(2):
			r.With = append(r.With, guard.Need{Name: names[i], Shared: d.oneIn(2)})
		}
	}
	return r
}
