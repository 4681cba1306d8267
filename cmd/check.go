package cmd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"runlock/guard/health"
	"runlock/guard/notes"
)

// checkTime is how long the check waits for its backend. NRPE gives up on a plugin after 10 s.
const checkTime = 7 * time.Second

// A checkLine is a finding in words, or a pause, whose verdict is OK.
type checkLine struct {
	verdict health.Verdict
	text    string
}

// printCheck prints a summary, and then the findings, the worst first.
func printCheck(s survey) (status int, err error) {
	if err := cmp.Or(s.err, s.noStore, s.whyEmpty()); err != nil {
		return 0, err
	}
	var lines []checkLine
	locks := map[health.Verdict]int{} // under OK, only those that are paused
	for _, r := range s.reports {
		lines = append(lines, checkLines(r, s.where)...)
		if v := r.Verdict(); v != health.OK || isPausedHere(r.Report) {
			locks[v]++
		}
	}
	slices.SortStableFunc(lines, func(a, b checkLine) int { return b.verdict.Compare(a.verdict) })

	verdict := s.verdict()
	summary := countLocks(len(s.reports), locks)
	if verdict != health.OK {
		summary += "; " + lines[0].text // a pager shows only this line
	}
	var details []string
	for _, line := range lines {
		details = append(details, checkLabel(line.verdict)+" "+line.text)
	}
	return int(verdict), printVerdict(verdict, summary, details...)
}

func checkLines(r ownedReport, where string) (lines []checkLine) {
	lock := r.Name
	if r.owner != "" {
		lock += " (" + r.owner + ")"
	}
	for _, f := range r.Findings() {
		lines = append(lines, checkLine{f.Problem.Verdict(), lock + ": " + wordFinding(f, r.Report, where)})
	}
	for _, p := range r.Pauses {
		lines = append(lines, checkLine{health.OK, lock + ": " + describePause(p)})
	}
	return lines
}

func wordFinding(f health.Finding, r health.Report, where string) string {
	switch f.Problem {
	case health.NeverSeen:
		return "never seen in " + where
	case health.Late:
		return wordLateness(r)
	case health.Hanging:
		return fmt.Sprintf("held by %s, longer than %s", describeHolder(f.Holder), formatDuration(r.AlertAfter))
	case health.Failing:
		text := wordFailure(f.Run, r.LastFailure)
		if r.FailuresInARow > 1 { // some of them may have been replaced, which is no failure
			text += fmt.Sprintf("; %d runs in a row without success", r.FailuresInARow)
		}
		return text
	case health.OftenReplaced:
		text := fmt.Sprintf("--replace has ended %d runs in a row", r.FailuresInARow)
		if last := r.LastFailed; last != nil {
			text += ", the latest on " + last.Host
		}
		return text + "; start the job less often, or let it finish"
	case health.InDoubt:
	}
	return f.Err.Error()
}

func wordLateness(r health.Report) string {
	expected := "every " + formatDuration(r.ExpectEvery)
	if at := r.ExpectAt; at.At != "" {
		expected = fmt.Sprintf("within %s of %q in %s", formatDuration(at.Within), at.At, at.Zone)
	}
	return fmt.Sprintf("no success for %s, expected %s; one was due by %s",
		formatDuration(r.Late()), expected, localTime(r.Due()))
}

// wordFailure takes nil for a run that the history no longer lists.
func wordFailure(run *notes.PastRun, lastFailure time.Time) string {
	if run == nil {
		return "no run has succeeded since a failure at " + localTime(lastFailure)
	}
	return fmt.Sprintf("the run of %s failed on %s, %s", localTime(run.Started), run.Host, describeEnd(*run))
}

// countLocks reads as in "12 locks, 1 critical, 2 paused".
func countLocks(total int, byVerdict map[health.Verdict]int) string {
	text := fmt.Sprint(total, " locks")
	if total == 1 {
		text = "1 lock"
	}
	for _, v := range slices.Backward(slices.SortedFunc(maps.Keys(byVerdict), health.Verdict.Compare)) {
		text += fmt.Sprintf(", %d %s", byVerdict[v], strings.ToLower(checkLabel(v)))
	}
	return text
}

// checkLabel is for a checkLine. The only ones that are no problem are pauses.
func checkLabel(v health.Verdict) string {
	if v == health.OK {
		return "PAUSED"
	}
	return v.String()
}

// printVerdict escapes "|", after which a monitor reads performance data.
func printVerdict(v health.Verdict, summary string, details ...string) error {
	var out strings.Builder
	for _, line := range append([]string{"RUNLOCK " + v.String() + " - " + summary}, details...) {
		out.WriteString(strings.ReplaceAll(printableLine(line), "|", `\x7c`) + "\n")
	}
	_, err := fmt.Print(out.String())
	return err
}

// isCheck reports whether a command line is one of status --check, even if it has a mistake.
func isCheck(args []string) (check bool) {
	if args[0] != "status" {
		return false
	}
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	for _, arg := range args {
		if flag, value, _ := strings.Cut(arg, "="); flag == "--check" {
			on, err := strconv.ParseBool(value)
			check = on || err != nil // only a value that means false turns it off
		}
	}
	return check
}
