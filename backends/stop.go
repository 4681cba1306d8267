package backends

import (
	"errors"
)

// ErrCannotStop means that a holder is not a runlock that can be asked to stop.
var ErrCannotStop = errors.New("not a runlock that can be asked to stop")

// A StopReason says why runlock stops a job. Its values are stored and logged.
type StopReason string

// The reasons for stopping a job. Only the first two go through [Backend.PostStop].
const (
	ByStop    StopReason = "stop"
	ByReplace StopReason = "replace"
	ByLoss    StopReason = "lost"
	ByMaxTime StopReason = "max-time"
)
