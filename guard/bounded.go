package guard

import (
	"context"
	"fmt"
	"time"
)

const (
	// answerTime bounds connecting, trying a lock and inspecting one.
	answerTime = 10 * time.Second
	// recordTime bounds each piece of record I/O.
	recordTime = 2 * time.Second
	// parting is how long a call whose context has ended gets to return its own, better answer.
	parting = 100 * time.Millisecond
)

// bounded calls a backend and gives up on it after limit, or when ctx ends. A call into a hung
// file system cannot be interrupted, so it is left behind.
func bounded[T any](ctx context.Context, limit time.Duration, call func(context.Context) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	answered := make(chan answer, 1)
	go func() {
		value, err := call(ctx)
		answered <- answer{value, err}
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
	}
	select {
	case a := <-answered:
		return a.value, a.err
	case <-time.After(parting):
		var none T
		return none, fmt.Errorf("no answer within %v; check the server or the mount", limit)
	}
}

// boundedDo is bounded for a call without a result.
func boundedDo(ctx context.Context, limit time.Duration, call func(context.Context) error) error {
	_, err := bounded(ctx, limit, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	return err
}

// sleep returns ctx's error if it ends first.
func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
