package cmd

import (
	"fmt"
	"sync"
	"time"

	"runlock/backends"
	"runlock/cmd/text"
	"runlock/guard/event"
)

// This file words a wait for a lock.

// tellWait says what the run waits for, and repeats it each minute until there is news.
func (r *reporter) tellWait(name string, obstacle func() string) {
	if !r.notices {
		return
	}
	r.say("waiting for lock %q, %s", name, obstacle())
	r.reminder.set(func(waited time.Duration) {
		line := fmt.Sprintf("still waiting after %s for lock %q", text.Duration(waited), name)
		if !r.queueFailed.Load() {
			line += ", " + obstacle()
		}
		r.say("%s", line)
	})
}

// inTheWay reads as in "held by deploy.sh (...), with 2 waiting ahead".
func inTheWay(holders []backends.LockStatus, ahead int) string {
	if len(holders) == 0 && ahead > 0 {
		return fmt.Sprintf("kept for %d waiting ahead", ahead)
	}
	return heldBy(holders) + withAhead(ahead)
}

func withAhead(ahead int) string {
	if ahead == 0 {
		return ""
	}
	return fmt.Sprintf(", with %d waiting ahead", ahead)
}

func stillWaiting(name string, e event.Event) string {
	if e.Step == event.LongOutage {
		return fmt.Sprintf("still waiting for lock %q, whose server has been away for a minute: %v", name, e.Err)
	}
	return fmt.Sprintf("still waiting for %s to stop its job and release lock %q; "+
		"it may be cleaning up, suspended or cut off", describeHolders(e.Holders), name)
}

func gaveUp(wait time.Duration, name, obstacle string) string {
	return fmt.Sprintf("gave up after waiting %s: lock %q is still %s", text.Duration(wait), name, obstacle)
}

// A reminder calls a function once a minute. Its zero value is ready.
type reminder struct {
	mu    sync.Mutex
	begun time.Time
	timer *time.Timer
}

// set replaces the function, and starts the minute anew. It is told the time since the first call of set.
func (r *reminder) set(remind func(waited time.Duration)) {
	r.stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.begun.IsZero() {
		r.begun = time.Now()
	}
	var timer *time.Timer
	timer = time.AfterFunc(time.Minute, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.timer == timer {
			remind(time.Since(r.begun))
			timer.Reset(time.Minute)
		}
	})
	r.timer = timer
}

func (r *reminder) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
}

func heldBy(holders []backends.LockStatus) string { return "held by " + describeHolders(holders) }

// describeHolders names the oldest of the holders, if they were looked up.
func describeHolders(holders []backends.LockStatus) string {
	switch len(holders) {
	case 0:
		return "another process"
	case 1:
		return text.Holder(holders[0])
	}
	return fmt.Sprintf("%s and %d more", text.Holder(holders[0]), len(holders)-1)
}
