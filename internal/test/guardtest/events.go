package guardtest

import (
	"sync"

	"runlock/guard/event"
)

// Events counts what a run reports. Its zero value is ready.
type Events struct {
	mu    sync.Mutex
	steps map[event.Step]int
}

// Observe is an [event.Observer].
func (e *Events) Observe(seen event.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.steps == nil {
		e.steps = map[event.Step]int{}
	}
	e.steps[seen.Step]++
}

// Count returns how often a step was reported.
func (e *Events) Count(step event.Step) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.steps[step]
}
