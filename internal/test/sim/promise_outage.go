package sim

import (
	"errors"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard"
)

// outagesAreRiddenOut judges how long a process kept trying a server that was away.
func (j *judge) outagesAreRiddenOut(p *process) {
	if p.killed || !errors.Is(errors.Join(p.err, p.outcome.Err), backends.ErrUnavailable) {
		return
	}
	tried := p.life().length()
	j.require(tried >= p.timeout(), "limits hold", "%v gave up on its server after %v", p, tried)
	if p.onlyMetOutage() {
		j.require(tried <= p.timeoutAtStart()+slack, "limits hold", "%v kept trying for %v", p, tried)
	}
}

// timeout returns how long after its start a process may give up on its server at the earliest.
//
// Manual: "Once they have reached the server, a waiting run, `--replace` and `stop` keep trying through a restart,
// a failover or a proxy's hang-up."
func (p *process) timeout() time.Duration {
	switch {
	case p.locked:
		return p.timeoutWithLock()
	case p.cannotLookUpHolder():
		return 0
	case !p.waited && len(p.victims) == 0:
		return p.timeoutAtStart()
	case p.Stop, p.Wait > 0:
		return p.Wait
	}
	return guard.Forever
}

// Manual: "A run with `-w`, `--replace` or `--once-per` keeps trying for one lease, but no longer than its
// `-w`.", "Any other run fails at once"
func (p *process) timeoutAtStart() time.Duration {
	switch {
	case !p.isRun():
		return 0
	case p.Wait > 0:
		return min(p.Wait, p.h.Lease)
	case p.Replace, p.OncePer > 0:
		return p.h.Lease
	}
	return 0
}

// Manual: "just after it has granted the lock | The run keeps trying only while that lock lasts. Without a
// lease, it fails at once."
func (p *process) timeoutWithLock() time.Duration {
	if !p.keepsLeases() || p.leaseFailed {
		return 0
	}
	return min(p.timeoutAtStart(), p.h.Lease/2)
}

// Manual: "just after a run with `--alert-after` has found the lock busy | The run cannot look up the holder,
// and fails at once."
func (p *process) cannotLookUpHolder() bool { return p.AlertAfter > 0 && p.Wait == 0 && p.refused[1] }

// onlyMetOutage reports whether the server was away for all of the process's life, and nothing else went wrong.
func (p *process) onlyMetOutage() bool {
	faults := p.h.linkFaults(p.Host, p.life())
	return !p.frozen.meets(p.life()) && !slices.ContainsFunc(faults, func(f Fault) bool {
		return f.Kind != Restart || f.At > p.At || f.At+f.For < p.ended
	})
}
