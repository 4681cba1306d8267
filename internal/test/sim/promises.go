package sim

import (
	"fmt"
	"time"
)

// The files promise_*.go judge a history, one subject each. A method of judge is a promise. Each
// exemption from a promise is a function whose comment quotes the sentence of the manual that
// allows it, and a test finds each quotation there. Figures come from the manual too, and never
// from package guard, which is on trial.

// slack covers the calls of a healthy link, and the order in which goroutines wake.
const slack = 100 * time.Millisecond

// A Violation is a promise that was broken.
type Violation struct{ Promise, Detail string }

type judge struct {
	*History
	found []Violation
}

func (j *judge) require(kept bool, promise, format string, args ...any) {
	if !kept {
		j.found = append(j.found, Violation{promise, fmt.Sprintf(format, args...)})
	}
}

// Violations returns the promises that were broken.
func (h *History) Violations() []Violation {
	j := &judge{History: h}
	last := h.processes[len(h.processes)-1]
	j.require(last.job != nil, "nothing sticks", "the last run, long after all faults, did not start its job")
	if h.Sharing {
		j.sharing()
		return j.found
	}
	for i, p := range h.processes {
		j.call(p)
		for _, q := range h.processes[i+1:] {
			j.oneAtATime(p, q)
		}
		for _, q := range h.processes {
			if q != p {
				j.fencesGrow(p, q)
				j.latestWins(p, q)
				j.pauseHolds(p, q)
				j.firstComeFirstServed(p, q)
			}
		}
	}
	if !h.NoStore {
		j.historyIsTrue(h.beforeLast)
		j.historyIsTrue(h.afterLast)
		for _, s := range h.surveys {
			j.okIsTrue(s)
			j.alarmIsTrue(s)
		}
		j.successMendsAll()
	}
	return j.found
}

// call judges what one process did.
func (j *judge) call(p *process) {
	j.require(!p.stuck, "nothing sticks", "%v never ended", p)
	j.locksAreReleased(p)
	j.evictions(p)
	j.outagesAreRiddenOut(p)
	j.erasesOnlyFreeLocks(p)
	j.waiterHasAPlace(p)
	j.waitersAreLimited(p)
	if p.job != nil {
		j.jobIsProtected(p)
		j.oncePerWindow(p)
	}
	switch {
	case p.killed:
	case p.Stop:
		j.stop(p)
	case p.Forget:
		j.forget(p)
	case p.Pause != nil:
		j.require(p.err == nil || p.troubled(p.life()) || j.mayBeUnknown(p), "a failure has a reason",
			"%v failed: %v", p, p.err)
	case p.job != nil:
		j.ending(p)
		j.jobIsLeftAlone(p)
	default:
		j.ending(p)
	}
}
