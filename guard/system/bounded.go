package system

import (
	"context"
	"fmt"
	"time"

	"runlock/backends"
)

const (
	// AnswerTime bounds connecting, trying a lock and inspecting one.
	AnswerTime = 10 * time.Second
	// StoreTime bounds reading or writing a record or a note.
	StoreTime = 2 * time.Second
	// ReleaseTime bounds letting go. A lock that cannot be released frees itself.
	ReleaseTime = 2 * time.Second
	// LateAnswerTime is how long a call whose context has ended gets to return its own, better answer.
	LateAnswerTime = 100 * time.Millisecond
)

// NoAnswer returns the error of a call that has outlasted its limit.
func NoAnswer(limit time.Duration) error {
	return fmt.Errorf("%w within %v; check the server or the mount", backends.ErrNoAnswer, limit)
}

// Bounded calls a backend and gives up on it after limit, or when ctx ends. A call into a hung
// file system cannot be interrupted, so it is left behind.
func Bounded[T any](
	ctx context.Context, m Machine, limit time.Duration, call func(context.Context) (T, error),
) (T, error) {
	return BoundedOrUndo(ctx, m, limit, call, func(T) {})
}

// BoundedOrUndo is Bounded for a call whose success must be undone if it comes too late to be used.
func BoundedOrUndo[T any](
	ctx context.Context, m Machine, limit time.Duration, call func(context.Context) (T, error),
	undo func(T),
) (T, error) {
	type answer struct {
		value T
		err   error
	}
	begun := m.Now()
	ctx, cancel := m.WithTimeout(ctx, limit)
	defer cancel()
	answered, abandoned := make(chan answer), make(chan struct{})
	go func() {
		value, err := call(ctx)
		select {
		case answered <- answer{value, err}:
		case <-abandoned:
			if err == nil {
				undo(value)
			}
		}
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
	}
	select {
	case a := <-answered:
		return a.value, a.err
	case <-m.After(LateAnswerTime):
		close(abandoned)
		var none T
		waited := m.Since(begun) - LateAnswerTime // ctx may have had less time than limit
		return none, NoAnswer(min(limit, waited.Round(100*time.Millisecond)))
	}
}

// BoundedDo is Bounded for a call without a result.
func BoundedDo(ctx context.Context, m Machine, limit time.Duration, call func(context.Context) error) error {
	_, err := Bounded(ctx, m, limit, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	return err
}
