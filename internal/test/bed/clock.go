//go:build linux

package bed

import (
	"os"
	"sync"
	"testing"
	"time"
)

// A Clock is a runlock whose wall clock stands still.
type Clock struct {
	Binary string
	t      testing.TB
}

// clockBinary takes the time from a file beside the link by which it is called. So one build serves for all clocks.
var clockBinary struct {
	sync.Mutex
	path string
}

// NewClock returns one that stands at the given time.
func NewClock(t testing.TB, at time.Time) Clock {
	t.Helper()
	clockBinary.Lock()
	defer clockBinary.Unlock()
	if clockBinary.path == "" {
		clockBinary.path = Mutant(t, "internal/clock/clock.go", "time.Now()", "timeOfFile()", `package clock
			import ("os"; "time")
			func timeOfFile() time.Time { info, _ := os.Stat(os.Args[0] + ".time"); return info.ModTime() }`)
	}
	c := Clock{Dir(t) + "/runlock", t}
	Must(t, os.Symlink(clockBinary.path, c.Binary))
	Write(t, c.Binary+".time", "")
	c.Set(at)
	return c
}

// Set moves the clock, also for the runs that have begun.
func (c Clock) Set(at time.Time) {
	c.t.Helper()
	Must(c.t, os.Chtimes(c.Binary+".time", at, at))
}
