package status

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"runlock/cmd/text"
	"runlock/guard/health"
)

// A metric's name and labels are a promise to programs. Each has a value for each lock, which is 0
// for "none".
type metric struct {
	name, kind, help string
	value            func(health.Report) float64
	// always is true if the value is right even when the history cannot be read.
	always bool
}

const verdictNumbers = "0 OK, 1 WARNING, 2 CRITICAL, 3 UNKNOWN."

var metrics = []metric{
	{
		name:   "status",
		kind:   "gauge",
		help:   "The check's verdict on the lock: " + verdictNumbers,
		value:  func(r health.Report) float64 { return float64(r.Verdict()) },
		always: true,
	},
	{
		name:  "success_due_timestamp_seconds",
		kind:  "gauge",
		help:  "By when the next success is due.",
		value: func(r health.Report) float64 { return epoch(r.Due()) },
	},
	{
		name:  "last_success_timestamp_seconds",
		kind:  "gauge",
		help:  "When the last successful run ended.",
		value: func(r health.Report) float64 { return epoch(r.LastSuccess) },
	},
	{
		name:  "last_failure_timestamp_seconds",
		kind:  "gauge",
		help:  "When the last failed run ended, or the last crashed one started.",
		value: func(r health.Report) float64 { return epoch(r.LastFailure) },
	},
	{
		name:  "first_run_timestamp_seconds",
		kind:  "gauge",
		help:  "When the first run started.",
		value: func(r health.Report) float64 { return epoch(r.First) },
	},
	{
		name:   "running",
		kind:   "gauge",
		help:   "How many holders the lock has.",
		value:  func(r health.Report) float64 { return float64(len(holdersOf(r))) },
		always: true,
	},
	{
		name:   "running_since_timestamp_seconds",
		kind:   "gauge",
		help:   "Since when the oldest holder has had the lock.",
		value:  heldSince,
		always: true,
	},
	{
		name:  "waiting",
		kind:  "gauge",
		help:  "How many runs wait in the lock's queue.",
		value: func(r health.Report) float64 { return float64(len(r.Waiting)) },
	},
	{
		name:  "waiting_since_timestamp_seconds",
		kind:  "gauge",
		help:  "Since when the oldest of them has waited.",
		value: func(r health.Report) float64 { return epoch(waitingSince(r)) },
	},
	{
		name:  "runs_total",
		kind:  "counter",
		help:  "Runs that have started.",
		value: func(r health.Report) float64 { return float64(r.Runs) },
	},
	{
		name:  "failures_total",
		kind:  "counter",
		help:  "Runs that have not succeeded.",
		value: func(r health.Report) float64 { return float64(r.Failures) },
	},
	{
		name:  "skips_total",
		kind:  "counter",
		help:  "Runs that have skipped.",
		value: func(r health.Report) float64 { return float64(r.Skips) },
	},
	{
		name:  "failures_in_a_row",
		kind:  "gauge",
		help:  "Failed or crashed runs since the last success.",
		value: func(r health.Report) float64 { return float64(r.FailuresInARow) },
	},
	{
		name:  "expect_every_seconds",
		kind:  "gauge",
		help:  "The value of --expect-every.",
		value: func(r health.Report) float64 { return r.ExpectEvery.Seconds() },
	},
	{
		name:  "alert_after_seconds",
		kind:  "gauge",
		help:  "The value of --alert-after.",
		value: func(r health.Report) float64 { return r.AlertAfter.Seconds() },
	},
	{
		name:  "paused_until_timestamp_seconds",
		kind:  "gauge",
		help:  "When the pause of all hosts ends.",
		value: func(r health.Report) float64 { return epoch(r.PausedUntil("")) },
	},
	{
		name:   "in_doubt",
		kind:   "gauge",
		help:   "1 if the lock was never seen, or its record or history cannot be read.",
		value:  inDoubt,
		always: true,
	},
}

func epoch(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}

func heldSince(r health.Report) float64 {
	var oldest time.Duration
	for _, s := range holdersOf(r) {
		oldest = max(oldest, s.Age())
	}
	if oldest == 0 {
		return 0
	}
	return float64(time.Now().Add(-oldest).Unix())
}

// waitingSince is mostly that of the first in line, but a run that has lost its place has joined again.
func waitingSince(r health.Report) (oldest time.Time) {
	for _, w := range r.Waiting {
		if oldest.IsZero() || w.Since.Before(oldest) {
			oldest = w.Since
		}
	}
	return oldest
}

func inDoubt(r health.Report) float64 {
	if !r.Known || r.Doubt() != nil {
		return 1
	}
	return 0
}

// PrintMetrics prints Prometheus's text format. It does so even if no lock could be read, or the
// file of the last success would stay, and say that all is well.
func PrintMetrics(s Survey) error {
	out := metricWriter{bufio.NewWriter(os.Stdout)}
	out.describe("check_status", "gauge", "The check's verdict on all locks: "+verdictNumbers)
	out.sample("check_status", "", float64(s.verdict()))
	out.describe("check_timestamp_seconds", "gauge", "When these metrics were written.")
	out.sample("check_timestamp_seconds", "", epoch(time.Now()))
	locks := labelled(s.Reports)
	for _, m := range metrics {
		out.describe(m.name, m.kind, m.help)
		for _, lock := range locks {
			if m.always || lock.Err == nil {
				out.sample(m.name, lock.labels, m.value(lock.Report))
			}
		}
	}
	return out.Flush()
}

type labelledReport struct {
	health.Report
	labels string
}

// labelled keeps the worse of two locks whose names print alike, since two series with the same
// labels would spoil the whole file.
func labelled(reports []OwnedReport) (locks []labelledReport) {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	quote := func(value string) string { return `"` + escaper.Replace(text.Printable(value)) + `"` }
	index := map[string]int{}
	for _, r := range reports {
		labels := "name=" + quote(r.Name)
		if r.Owner != "" {
			labels += ",owner=" + quote(r.Owner)
		}
		i, taken := index[labels]
		switch {
		case !taken:
			index[labels] = len(locks)
			locks = append(locks, labelledReport{r.Report, "{" + labels + "}"})
		case r.Verdict().Compare(locks[i].Verdict()) > 0:
			locks[i].Report = r.Report
		}
	}
	return locks
}

// A metricWriter leaves any error of its writes to Flush.
type metricWriter struct{ *bufio.Writer }

func (w metricWriter) describe(name, kind, help string) {
	_, _ = fmt.Fprintf(w, "# HELP runlock_%s %s\n# TYPE runlock_%[1]s %[3]s\n", name, help, kind)
}

func (w metricWriter) sample(name, labels string, value float64) {
	_, _ = fmt.Fprintf(w, "runlock_%s%s %s\n", name, labels, strconv.FormatFloat(value, 'f', -1, 64))
}
