package system_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

func TestBoundedCallIsEitherUsedOrUndone(t *testing.T) {
	const limit = time.Second
	cases := map[time.Duration]bool{0: true, limit + system.LateAnswerTime/2: true, time.Hour: false}
	for takes, used := range cases {
		guardtest.Run(t, takes.String(), func(t *testing.T) {
			begun, undone := time.Now(), make(chan bool, 1)
			stuck := func(context.Context) (bool, error) {
				time.Sleep(takes)
				return true, nil
			}
			undo := func(v bool) { undone <- v }
			got, err := system.BoundedOrUndo(t.Context(), system.On(nil), limit, stuck, undo)
			took := time.Since(begun)
			if got != used || errors.Is(err, backends.ErrNoAnswer) == used || took > limit+system.LateAnswerTime {
				t.Errorf("got %v, %v after %v", got, err, took)
			}
			time.Sleep(2 * time.Hour)
			if wasUndone := len(undone) == 1; wasUndone == used {
				t.Errorf("undone: %v", wasUndone)
			}
		})
	}
}
