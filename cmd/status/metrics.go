package status

import (
	"bufio"
	"fmt"
	"io"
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
	name         string
	needsHistory bool
	help         string
	value        func(health.Report) float64
}

// Some values are right even when the history cannot be read. The others are left out then.
const always, withHistory = false, true

const verdictNumbers = "0 OK, 1 WARNING, 2 CRITICAL, 3 UNKNOWN."

var metrics = []metric{
	{"status", always, "The check's verdict on the lock: " + verdictNumbers,
		func(r health.Report) float64 { return float64(r.Verdict()) }},
	{"success_due_timestamp_seconds", withHistory, "By when the next success is due.",
		func(r health.Report) float64 { return epoch(r.Due()) }},
	{"last_success_timestamp_seconds", withHistory, "When the last successful run ended.",
		func(r health.Report) float64 { return epoch(r.LastSuccess) }},
	{"last_failure_timestamp_seconds", withHistory, "When the last failed run ended, or the last crashed one started.",
		func(r health.Report) float64 { return epoch(r.LastFailure) }},
	{"first_run_timestamp_seconds", withHistory, "When the first run started, or the job was registered.",
		func(r health.Report) float64 { return epoch(r.First) }},
	{"last_run_duration_seconds", withHistory, "How long the last run that is over took.", lastDuration},
	{"last_run_exit_status", withHistory, "Its exit status, or -1 if there is none or it recorded no end.", lastExit},
	{"running", always, "How many holders the lock has.",
		func(r health.Report) float64 { return float64(len(holdersOf(r))) }},
	{"running_since_timestamp_seconds", always, "Since when the oldest holder has had the lock.", heldSince},
	{"waiting", withHistory, "How many runs wait in the lock's queue.",
		func(r health.Report) float64 { return float64(len(r.Waiting)) }},
	{"waiting_since_timestamp_seconds", withHistory, "Since when the oldest of them has waited.",
		func(r health.Report) float64 { return epoch(waitingSince(r)) }},
	{"runs_total", withHistory, "Runs that have started.",
		func(r health.Report) float64 { return float64(r.Runs) }},
	{"failures_total", withHistory, "Runs that have not succeeded.",
		func(r health.Report) float64 { return float64(r.Failures) }},
	{"skips_total", withHistory, "Runs that have skipped.",
		func(r health.Report) float64 { return float64(r.Skips) }},
	{"failures_in_a_row", withHistory, "Failed or crashed runs since the last success.",
		func(r health.Report) float64 { return float64(r.FailuresInARow) }},
	{"expect_every_seconds", withHistory, "The value of --expect-every.",
		func(r health.Report) float64 { return r.ExpectEvery.Seconds() }},
	{"alert_after_seconds", withHistory, "The value of --alert-after.",
		func(r health.Report) float64 { return r.AlertAfter.Seconds() }},
	{"paused_until_timestamp_seconds", withHistory, "When the pause of all hosts ends.",
		func(r health.Report) float64 { return epoch(r.PausedUntil("")) }},
	{"in_doubt", always, "1 if the lock was never seen, or its record or history cannot be read.",
		inDoubt},
}

func epoch(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}

func lastDuration(r health.Report) float64 {
	if r.LastRun == nil || r.LastRun.Ended.IsZero() {
		return 0
	}
	return float64(max(0, r.LastRun.Ended.Sub(r.LastRun.Started).Milliseconds())) / 1000
}

func lastExit(r health.Report) float64 {
	if r.LastRun == nil || r.LastRun.Ended.IsZero() {
		return -1
	}
	return float64(r.LastRun.Exit)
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
	out := bufio.NewWriter(os.Stdout) // Flush reports any error of a write
	describeMetric(out, "check_status", "The check's verdict on all locks: "+verdictNumbers)
	printSample(out, "check_status", float64(s.verdict()))
	describeMetric(out, "check_timestamp_seconds", "When these metrics were written.")
	printSample(out, "check_timestamp_seconds", epoch(time.Now()))
	order, locks := byLabels(s.Reports)
	for _, m := range metrics {
		describeMetric(out, m.name, m.help)
		for _, labels := range order {
			if r := locks[labels]; !m.needsHistory || r.Err == nil {
				printSample(out, m.name+"{"+labels+"}", m.value(r))
			}
		}
	}
	return out.Flush()
}

// byLabels keeps the worse of two locks whose names print alike, since two series with the same
// labels would spoil the whole file.
func byLabels(reports []OwnedReport) (order []string, locks map[string]health.Report) {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	quote := func(value string) string { return `"` + escaper.Replace(text.Printable(value)) + `"` }
	locks = map[string]health.Report{}
	for _, r := range reports {
		labels := "name=" + quote(r.Name)
		if r.Owner != "" {
			labels += ",owner=" + quote(r.Owner)
		}
		other, taken := locks[labels]
		if !taken {
			order = append(order, labels)
		}
		if !taken || r.Verdict().Compare(other.Verdict()) > 0 {
			locks[labels] = r.Report
		}
	}
	return order, locks
}

// describeMetric follows Prometheus's rule that the name of a counter ends in _total.
func describeMetric(out io.Writer, name, help string) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	_, _ = fmt.Fprintf(out, "# HELP runlock_%s %s\n# TYPE runlock_%[1]s %[3]s\n", name, help, kind)
}

func printSample(out io.Writer, series string, value float64) {
	_, _ = fmt.Fprintf(out, "runlock_%s %s\n", series, strconv.FormatFloat(value, 'f', -1, 64))
}
