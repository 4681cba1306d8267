package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
)

// latency is the most that a healthy link takes in each direction.
const latency = 2 * time.Millisecond

var (
	errInjected = errors.New("injected error")
	errCutShort = fmt.Errorf("the call was cut short with %w", backends.ErrNoAnswer)
	errAway     = fmt.Errorf("%w, and gives %w", backends.ErrUnavailable, backends.ErrNoAnswer)
	errGone     = errors.New("the lock is gone")
	errEnded    = errors.New("the process has ended")
)

// A request is one call on its way to the store.
type request struct {
	// apply is its effect. It is called with h.mu held.
	apply func() error
	// writes makes it subject to [LateWrites].
	writes bool
	// queued is for a call that waits in the server, which goes on while the caller is frozen.
	queued bool
	// abandoned, if set, is called with h.mu held when the caller has not waited for a success.
	abandoned func()
}

// stalledUntil returns now for a link that is not stalled.
func (h *History) stalledUntil(host int) time.Duration {
	until := h.now()
	for range h.Faults { // one stall may lead into another
		for _, f := range h.linkFaults(host, span{until, until}) {
			if f.Kind == Stall {
				until = max(until, f.At+f.For)
			}
		}
	}
	return until
}

// A hit is a time for which a fault of the link held up a call, or the moment at which it made one fail.
type hit struct {
	span
	kind FaultKind
}

// meets reports whether the link has such a fault now, and if so notes that it has hit a call.
func (p *process) meets(kind FaultKind) bool {
	now := span{p.h.now(), p.h.now()}
	found := slices.ContainsFunc(p.h.linkFaults(p.Host, now), func(f Fault) bool { return f.Kind == kind })
	if found {
		p.hits = append(p.hits, hit{now, kind})
	}
	return found
}

// travel takes as long as one direction of the link does.
func (p *process) travel() {
	var d time.Duration
	p.h.locked(func() {
		now := p.h.now()
		stalled := p.h.stalledUntil(p.Host)
		d = stalled - now + 1 + p.dice.upTo(latency)
		if stalled > now {
			p.hits = append(p.hits, hit{span{now, now + d}, Stall})
		}
		if p.meets(Slow) {
			d += p.dice.upTo(1500 * time.Millisecond)
			p.hits[len(p.hits)-1].to = now + d
		}
	})
	time.Sleep(d)
}

// send makes a call. Only a connection can be cut short; its request then still arrives.
func (p *process) send(ctx context.Context, r request) error {
	if !r.queued {
		p.awaitThaw()
		defer p.awaitThaw()
	}
	if p.ctx.Err() != nil {
		return errEnded
	}
	if p.h.Kind != Session {
		return p.exchange(r)
	}
	if ctx.Err() != nil {
		return errCutShort
	}
	answer := make(chan error)
	go func() {
		err := p.exchange(r)
		select {
		case answer <- err:
		case <-ctx.Done():
			if err == nil && r.abandoned != nil {
				p.h.locked(r.abandoned)
			}
		}
	}()
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return errCutShort
	}
}

func (p *process) exchange(r request) (err error) {
	p.travel()
	p.h.locked(func() {
		late := r.writes && p.meets(LateWrites)
		switch {
		case p.meets(Restart) && p.h.Kind == Session:
			err = errAway
		case p.meets(Errors), p.meets(Restart):
			err = errInjected
		case late && p.h.Kind == Session && p.dice.oneIn(2):
			delay := p.dice.upTo(5 * time.Second)
			p.hits[len(p.hits)-1].to += delay
			time.AfterFunc(delay, func() { p.h.locked(func() { _ = r.apply() }) })
			err = errCutShort
		case late:
			_, err = r.apply(), errInjected
		default:
			err = r.apply()
		}
	})
	p.travel()
	return err
}
