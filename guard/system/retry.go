package system

import (
	"cmp"
	"context"
	"math"
	"time"
)

// This file has the one loop in which guard tries something again: to get a lock, to see a holder
// leave, to reach a server. Callers say how long each error is worth waiting for.

const (
	// firstPoll is the first pause between tries. Each later one is twice as long.
	firstPoll = 10 * time.Millisecond
	// DefaultPoll is the longest pause, unless a [RetryPolicy] gives another.
	DefaultPoll = 250 * time.Millisecond
	// NoLimit is the time that is left of a wait that only its context ends.
	NoLimit time.Duration = math.MaxInt64
)

// RetryPolicy says whether to try again after an error. Its zero value gives up.
type RetryPolicy struct {
	// Left is how much longer to go on. The last try is made when that time is over.
	Left time.Duration
	// Poll is the longest pause between tries. Zero is [DefaultPoll].
	Poll time.Duration
	// Steady leaves out the short pauses that come first.
	Steady bool
	// Wake, if set, cuts the pause short.
	Wake <-chan struct{}
}

// Retry calls try until it succeeds, policy runs out, or ctx ends. It returns the last try's error.
func Retry(ctx context.Context, m Machine, try func() error, policy func(error) RetryPolicy) error {
	for pause := firstPoll; ; pause *= 2 {
		err := try()
		if err == nil || ctx.Err() != nil {
			return err
		}
		p := policy(err)
		if p.Left <= 0 {
			return err
		}
		longest := max(firstPoll, cmp.Or(p.Poll, DefaultPoll))
		if p.Steady || pause > longest {
			pause = longest
		}
		timer, cancel := m.WithTimeout(ctx, min(p.Left, jitter(m, pause)))
		select {
		case <-timer.Done():
		case <-p.Wake:
		}
		cancel()
		if ctx.Err() != nil {
			return err
		}
	}
}

// jitter keeps runs that started together from asking together.
func jitter(m Machine, pause time.Duration) time.Duration {
	half := pause / 2
	return half + time.Duration(m.Random()%uint64(half))
}
