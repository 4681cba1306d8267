package guard

import "time"

// wallClock gives the times that are stored and compared between hosts.
// Tests replace this file to build a runlock whose clock is off.
func wallClock() time.Time { return time.Now() }
