package sim

import (
	"slices"
	"time"
)

// fencesGrow requires a higher fence of the run that got its lease later, whenever their jobs started.
//
// Manual: "a number that grows with each run of its lock and slot"
func (j *judge) fencesGrow(p, q *process) {
	if p.fence == 0 || q.fence == 0 || p.job.slot != q.job.slot || p.leasedAt() > q.leasedAt() {
		return
	}
	j.require(p.fence < q.fence || j.fenceFromSlowClock(p, q), "fences grow",
		"%v got %d after %v had got %d", q, q.fence, p, p.fence)
}

// leasedAt returns when the run got the lease under which its job started.
func (p *process) leasedAt() time.Duration {
	for _, g := range slices.Backward(p.grants) {
		if g.stored && g.claim.Slot == p.job.slot && g.taken <= p.job.worked.from && g.fence == p.fence {
			return g.taken
		}
	}
	return never
}

// Manual: "`--forget` or a failover can lose the stored number. The next one then comes from a host's clock, and
// is lower if that clock is behind."
func (j *judge) fenceFromSlowClock(p, q *process) bool {
	behind := q.clock(q.firstGrant()).UnixMilli() <= int64(p.fence)
	return behind && j.wiped(span{p.leasedAt(), p.leasedAt()}, q.leasedAt())
}

// Manual: "The variable is unset or empty if the lease could not be written before the job started."
func (p *process) leaseUnwrittenAtStart() bool {
	before := span{p.firstGrant(), p.job.worked.from}
	return p.leaseHindered(before) || p.frozen.meets(before)
}
