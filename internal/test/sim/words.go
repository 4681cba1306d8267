package sim

import (
	"fmt"

	"runlock/guard"
)

// The types in this file word the timeline, and only if it is printed.

type report struct{ guard.Event }

var stepWords = map[guard.Step]string{
	guard.Waiting:        "waits",
	guard.Replacing:      "is replacing the holder",
	guard.Locked:         "has the lock",
	guard.Started:        "has started the job",
	guard.Forwarded:      "passed a signal on",
	guard.Stopping:       "stops the job",
	guard.Killing:        "kills the job",
	guard.Unkillable:     "cannot kill the job",
	guard.Lost:           "REPORTS A LOSS",
	guard.Retaken:        "has the lock again",
	guard.Unrecorded:     "is not recorded",
	guard.Holding:        "stays for --min-hold",
	guard.Released:       "is done with the lock",
	guard.StillWaiting:   "says that it still waits",
	guard.Unordered:      "has no place in the order",
	guard.Unleased:       "has no lease",
	guard.Outwaiting:     "watches a lease",
	guard.Outage:         "rides out an outage",
	guard.LongOutage:     "tells of a long outage",
	guard.Recovered:      "is past the outage",
	guard.AwaitingResume: "waits for a pause to end",
	guard.Unnoted:        "cannot use the notes",
	guard.Unqueued:       "cannot use the queue",
	guard.Warned:         "passes a warning on",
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

var problemWords = map[guard.Problem]string{
	guard.ProblemNeverSeen:     "never seen",
	guard.ProblemLate:          "late",
	guard.ProblemHanging:       "hanging",
	guard.ProblemInDoubt:       "in doubt",
	guard.ProblemFailing:       "failing",
	guard.ProblemOftenReplaced: "often replaced",
}

func problems(findings []guard.Finding) (words []string) {
	for _, f := range findings {
		words = append(words, withCause(problemWords[f.Problem], f.Err))
	}
	return words
}
