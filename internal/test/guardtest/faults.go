package guardtest

import (
	"context"
	"sync"
	"time"

	"runlock/backends"
)

// A Call names a method of the backend or of its locks, or a part of a read.
type Call string

// The calls that a fault can hit.
const (
	TryLock        Call = "TryLock"
	Renew          Call = "Renew"
	Release        Call = "Release"
	Load           Call = "Load"
	Save           Call = "Save"
	SaveAnswer     Call = "the answer to Save" // the write has landed by then
	Notes          Call = "Notes"
	Amend          Call = "Amend"
	Inspect        Call = "Inspect"
	PostStop       Call = "PostStop"
	StopPosted     Call = "StopPosted"
	SetReplacer    Call = "SetReplacer"
	LatestReplacer Call = "LatestReplacer"
	Leases         Call = "Leases"
	PutLease       Call = "PutLease"
	EndLease       Call = "EndLease"
	// Any stands for each call that has no hook of its own.
	Any Call = "any"
)

// A Hook runs before a call. The call fails with its error.
type Hook func(context.Context) error

// Fail fails each call.
func Fail(err error) Hook { return func(context.Context) error { return err } }

// FailFor fails the calls that come within the given time from now.
func FailFor(d time.Duration, err error) Hook {
	over := time.Now().Add(d)
	return func(context.Context) error {
		if time.Now().Before(over) {
			return err
		}
		return nil
	}
}

// Hang answers only when the call's context ends.
func Hang(ctx context.Context) error {
	<-ctx.Done()
	return backends.ErrNoAnswer
}

type faults struct {
	faultsMu sync.Mutex
	before   map[Call]Hook
	counts   map[Call]int
}

// Before sets the hook of a call. A nil hook removes it.
func (f *faults) Before(call Call, hook Hook) {
	f.faultsMu.Lock()
	defer f.faultsMu.Unlock()
	f.before[call] = hook
}

// Count returns how often a call was made, whether or not it failed.
func (f *faults) Count(call Call) int {
	f.faultsMu.Lock()
	defer f.faultsMu.Unlock()
	return f.counts[call]
}

func (f *faults) enter(ctx context.Context, call Call) error {
	f.faultsMu.Lock()
	f.counts[call]++
	hook := f.before[call]
	if hook == nil {
		hook = f.before[Any]
	}
	f.faultsMu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(ctx)
}
