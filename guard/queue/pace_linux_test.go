package queue

import (
	"crypto/rand"
	"testing"
	"time"

	"runlock/backends"
	"runlock/internal/test/guardtest"
)

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func TestKernelWakesTheWaiterBehindOneThatLeaves(t *testing.T) {
	r := rig{t, guardtest.New()}
	first := r.join(Options{Run: backends.RunID(rand.Text())})
	second := r.join(Options{Run: backends.RunID(rand.Text())})
	wake := second.WatchNextAhead()
	if wake == nil || isClosed(wake) {
		t.Fatal("the second waiter does not sleep while the first is there")
	}
	r.must(first.Leave(t.Context()))
	select {
	case <-wake:
	case <-time.After(time.Minute):
		t.Fatal("the second waiter was not woken")
	}

	// Its last look still shows the first. That must cost one more look, and then no more.
	if !isClosed(second.WatchNextAhead()) || second.WatchNextAhead() != nil {
		t.Error("a waiter whose look is out of date is not woken exactly once")
	}
}
