package sim

import (
	"fmt"

	"runlock/guard"
	"runlock/guard/event"
	"runlock/guard/health"
)

// The types in this file word the timeline, and only if it is printed.

type report struct{ event.Event }

var stepWords = map[event.Step]string{
	event.Waiting:            "waits",
	event.Replacing:          "is replacing the holder",
	event.Locked:             "has the lock",
	event.Started:            "has started the job",
	event.Forwarded:          "passed a signal on",
	event.Stopping:           "stops the job",
	event.Killing:            "kills the job",
	event.Unkillable:         "cannot kill the job",
	event.Lost:               "REPORTS A LOSS",
	event.Retaken:            "has the lock again",
	event.RecordFailed:       "is not recorded",
	event.Holding:            "stays for --min-hold",
	event.Released:           "is done with the lock",
	event.StillWaiting:       "says that it still waits",
	event.ReplaceOrderFailed: "has no place in the order",
	event.LeaseFailed:        "has no lease",
	event.WaitingForExpiry:   "watches a lease",
	event.Outage:             "rides out an outage",
	event.LongOutage:         "tells of a long outage",
	event.Recovered:          "is past the outage",
	event.AwaitingResume:     "waits for a pause to end",
	event.HistoryFailed:      "cannot use the notes",
	event.QueueFailed:        "cannot use the queue",
	event.Warned:             "passes a warning on",
}

func (r report) String() string { return withCause(stepWords[r.Step]+" "+string(r.Reason), r.Err) }

type ending struct{ *process }

var resultWords = map[guard.Result]string{
	guard.Failed:      "failed",
	guard.Ran:         "ran",
	guard.Busy:        "skipped, busy",
	guard.AlreadyRan:  "skipped, already ran",
	guard.WaitedOut:   "waited out",
	guard.Overdue:     "skipped, overdue",
	guard.Interrupted: "interrupted",
	guard.CannotRun:   "cannot run",
	guard.NotFound:    "not found",
	guard.Queued:      "skipped, queued",
	guard.Overtaken:   "overtaken",
	guard.Abandoned:   "abandoned",
	guard.Paused:      "skipped, paused",
}

func (e ending) String() string {
	if !e.isRun() {
		return withCause(fmt.Sprint(e.remaining, " holders remain"), e.err)
	}
	o := e.outcome
	return withCause(fmt.Sprintf("%s (stopped: %q, request stands: %v, window in doubt: %v)",
		resultWords[o.Result], o.Stopped, o.RequestStands, o.WindowInDoubt), o.Err)
}

func withCause(text string, err error) string {
	if err != nil {
		return text + ": " + err.Error()
	}
	return text
}

var problemWords = map[health.Problem]string{
	health.NeverSeen:     "never seen",
	health.Late:          "late",
	health.Hanging:       "hanging",
	health.InDoubt:       "in doubt",
	health.Failing:       "failing",
	health.OftenReplaced: "often replaced",
}

func problems(findings []health.Finding) (words []string) {
	for _, f := range findings {
		words = append(words, withCause(problemWords[f.Problem], f.Err))
	}
	return words
}
