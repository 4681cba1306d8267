package system

import (
	"context"
	"time"
)

// A Machine adds what guard does often to a [System]. No call to it may be made while a mutex is
// held: the simulator suspends a run inside these calls, and cannot do so behind a mutex.
type Machine struct{ System }

// On returns the real machine, unless the simulator gives another.
func On(simulated System) Machine {
	if simulated == nil {
		return Machine{realMachine{}}
	}
	return Machine{simulated}
}

// Since is [time.Since].
func (m Machine) Since(t time.Time) time.Duration { return m.Now().Sub(t) }

// Until is [time.Until].
func (m Machine) Until(t time.Time) time.Duration { return t.Sub(m.Now()) }

// After returns a channel that is closed after d.
func (m Machine) After(d time.Duration) <-chan struct{} {
	due := make(chan struct{})
	m.AfterFunc(d, func() { close(due) })
	return due
}

// Sleep returns ctx's error if it ends first.
func (m Machine) Sleep(ctx context.Context, d time.Duration) error {
	timer, cancel := m.WithTimeout(ctx, d)
	defer cancel()
	<-timer.Done()
	return ctx.Err()
}

// Offer sends a value, unless an earlier one is still waiting.
func Offer[T any](ch chan<- T, value T) {
	select {
	case ch <- value:
	default:
	}
}
