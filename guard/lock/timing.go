package lock

import "time"

const (
	// watchInterval is how often a lock without a lease is checked. A deleted lock file must be
	// retaken within a second, and these wake-ups are all that an idle holder costs.
	watchInterval = 700 * time.Millisecond
	// LongestInterval keeps a long lease from slowing runlock stop, or tripping a proxy's idle limit.
	LongestInterval = 5 * time.Second
	// lifetime stands in for the lease of a lock that lasts as long as its process.
	lifetime = 100 * 365 * 24 * time.Hour
)

// Timing says how a lease is spent, counted from when the last answered renewal was sent:
//
//	Interval  the next renewal goes out; by default after 1/6, and 5 s at most
//	2/3       with no answer yet, the lock counts as lost; a stall of a third has ended by 1/2
//	9/10      the job is killed
//	19/20     the kernel kills a runlock that is suspended, and so could not do that
//	1         another run may start
type Timing struct {
	Lease    time.Duration
	Interval time.Duration
}

// TimingOf returns the default for a backend's lease, which is zero if the lock goes with its process.
func TimingOf(lease time.Duration) Timing {
	if lease == 0 {
		return Timing{Lease: lifetime, Interval: watchInterval}
	}
	return Timing{Lease: lease, Interval: min(lease/6, LongestInterval)}
}

// SilentAfter is when a lock whose renewal has no answer counts as lost.
func (t Timing) SilentAfter() time.Duration { return t.Lease / 3 * 2 }

// KillAfter is when the job of a lock that was not renewed must be dead.
func (t Timing) KillAfter() time.Duration { return t.Lease / 10 * 9 }

// KernelKillsAfter is when the job of a suspended runlock must be dead.
func (t Timing) KernelKillsAfter() time.Duration { return t.Lease / 20 * 19 }

// Expires is false for a lock that lasts as long as its process.
func (t Timing) Expires() bool { return t.Lease != lifetime }
