package system_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

// failUntil waits on a try that always fails, and returns when each try was made.
func failUntil(ctx context.Context, t *testing.T, limit, poll time.Duration) (tries []time.Duration) {
	t.Helper()
	begun := time.Now()
	var last error
	try := func() error {
		tries = append(tries, time.Since(begun))
		last = fmt.Errorf("try %d", len(tries))
		return last
	}
	err := system.Retry(ctx, system.On(nil), try, func(error) system.RetryPolicy {
		return system.RetryPolicy{Left: limit - time.Since(begun), Poll: poll}
	})
	if !errors.Is(err, last) {
		t.Errorf("got %v, want the last try's error, %v", err, last)
	}
	return tries
}

func TestUntil(t *testing.T) {
	guardtest.Run(t, "ends with the first success", func(t *testing.T) {
		tries := 0
		try := func() error {
			tries++
			if tries < 3 {
				return errors.New("not yet")
			}
			return nil
		}
		forever := func(error) system.RetryPolicy { return system.RetryPolicy{Left: system.NoLimit} }
		err := system.Retry(t.Context(), system.On(nil), try, forever)
		if err != nil || tries != 3 {
			t.Errorf("got %v after %d tries, want success after 3", err, tries)
		}
	})
	guardtest.Run(t, "tries once without timeout", func(t *testing.T) {
		if tries := failUntil(t.Context(), t, 0, 0); len(tries) != 1 {
			t.Errorf("tried at %v", tries)
		}
	})
	guardtest.Run(t, "makes its last try when the time is over", func(t *testing.T) {
		tries := failUntil(t.Context(), t, time.Second, 0)
		if last := slices.Max(tries); last != time.Second {
			t.Errorf("the last try was at %v, want 1s", last)
		}
	})
	guardtest.Run(t, "ends with its context", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		begun := time.Now()
		failUntil(ctx, t, time.Hour, time.Hour)
		if took := time.Since(begun); took != time.Second {
			t.Errorf("took %v, want 1s", took)
		}
	})
}

func TestPausesGrowUpToThePoll(t *testing.T) {
	for poll, longest := range map[time.Duration]time.Duration{
		0:               system.DefaultPoll,
		time.Second:     time.Second,
		time.Nanosecond: 10 * time.Millisecond, // no busy loop
	} {
		guardtest.Run(t, poll.String(), func(t *testing.T) {
			tries := failUntil(t.Context(), t, 100*longest, poll)
			var pauses []time.Duration
			for i := range len(tries) - 1 {
				pauses = append(pauses, tries[i+1]-tries[i])
			}
			if pauses[0] > 10*time.Millisecond {
				t.Errorf("the first pause is %v", pauses[0])
			}
			if got := slices.Max(pauses); got < longest/2 || got > longest {
				t.Errorf("the longest pause is %v, want %v to %v", got, longest/2, longest)
			}
		})
	}
}

func TestRunsThatStartTogetherDoNotAskTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := failUntil(t.Context(), t, time.Second, 0)
		second := failUntil(t.Context(), t, time.Second, 0)
		if slices.Equal(first, second) {
			t.Errorf("both tried at %v", first)
		}
	})
}
