package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"runlock/cmd/text"
	"runlock/guard/health"
	"runlock/guard/notes"
	"runlock/internal/limit"
)

// A checkLine is a finding in words, or a pause, whose verdict is OK.
type checkLine struct {
	verdict health.Verdict
	words   string
}

// PrintCheck prints a summary, and then the findings, the worst first.
func PrintCheck(s Survey) (status int, err error) {
	if err := cmp.Or(s.Err, s.NoStore, s.WhyEmpty()); err != nil {
		return 0, err
	}
	var lines []checkLine
	locks := map[health.Verdict]int{} // under OK, only those that are paused
	for _, r := range s.Reports {
		lines = append(lines, checkLines(r, s.Where)...)
		if v := r.Verdict(); v != health.OK || isPausedHere(r.Report) {
			locks[v]++
		}
	}
	slices.SortStableFunc(lines, func(a, b checkLine) int { return b.verdict.Compare(a.verdict) })

	verdict := s.verdict()
	summary := countLocks(len(s.Reports), locks)
	if verdict != health.OK {
		summary += "; " + lines[0].words // a pager shows only this line
	}
	var details []string
	for _, line := range lines {
		details = append(details, checkLabel(line.verdict)+" "+line.words)
	}
	return int(verdict), PrintVerdict(verdict, summary, details...)
}

func checkLines(r OwnedReport, where string) (lines []checkLine) {
	lock := r.Name
	if r.Owner != "" {
		lock += " (" + r.Owner + ")"
	}
	for _, f := range r.Findings() {
		lines = append(lines, checkLine{f.Problem.Verdict(), lock + ": " + wordFinding(f, r.Report, where)})
	}
	for _, p := range r.Pauses {
		lines = append(lines, checkLine{health.OK, lock + ": " + text.Pause(p)})
	}
	return lines
}

func wordFinding(f health.Finding, r health.Report, where string) string {
	switch f.Problem {
	case health.NeverSeen:
		return "never seen in " + where
	case health.Late:
		return fmt.Sprintf("no success for %s, expected %s; one was due by %s",
			text.Duration(r.Late()), describeExpectation(r), text.LocalTime(r.Due()))
	case health.Hanging:
		return fmt.Sprintf("held by %s, longer than %s", text.Holder(f.Holder), text.Duration(r.AlertAfter))
	case health.Failing:
		words := wordFailure(f.Run, r.LastFailure)
		if r.FailuresInARow > 1 { // some of them may have been replaced, which is no failure
			words += fmt.Sprintf("; %d runs in a row without success", r.FailuresInARow)
		}
		if lines := errorLines(r); len(lines) > 0 {
			words += "; it said: " + limit.Shorten(lines[len(lines)-1])
		}
		return words
	case health.OftenReplaced:
		words := fmt.Sprintf("--replace has ended %d runs in a row", r.FailuresInARow)
		if last := r.LastFailed; last != nil {
			words += ", the latest on " + last.Host
		}
		return words + "; start the job less often, or let it finish"
	case health.InDoubt:
	}
	return f.Err.Error()
}

// errorLines returns the lines of what --keep-errors has stored. A progress bar ends its lines with a carriage return.
func errorLines(r health.Report) []string {
	lines := strings.FieldsFunc(r.Errors, func(c rune) bool { return c == '\n' || c == '\r' })
	return slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
}

// wordFailure takes nil for a run that the history no longer lists.
func wordFailure(run *notes.PastRun, lastFailure time.Time) string {
	if run == nil {
		return "no run has succeeded since a failure at " + text.LocalTime(lastFailure)
	}
	if run.Ended.IsZero() {
		return fmt.Sprintf("the run of %s on %s has no end recorded: its runlock or its host died, or it was cut off from its lock",
			text.LocalTime(run.Started), run.Host)
	}
	return fmt.Sprintf("the run of %s failed on %s, %s", text.LocalTime(run.Started), run.Host, text.End(*run))
}

// countLocks reads as in "12 locks, 1 critical, 2 paused".
func countLocks(total int, byVerdict map[health.Verdict]int) string {
	words := fmt.Sprint(total, " locks")
	if total == 1 {
		words = "1 lock"
	}
	for _, v := range slices.Backward(slices.SortedFunc(maps.Keys(byVerdict), health.Verdict.Compare)) {
		words += fmt.Sprintf(", %d %s", byVerdict[v], strings.ToLower(checkLabel(v)))
	}
	return words
}

// checkLabel is for a checkLine. The only ones that are no problem are pauses.
func checkLabel(v health.Verdict) string {
	if v == health.OK {
		return "PAUSED"
	}
	return v.String()
}

// PrintVerdict escapes "|", after which a monitor reads performance data.
func PrintVerdict(v health.Verdict, summary string, details ...string) error {
	var out strings.Builder
	for _, line := range append([]string{"RUNLOCK " + v.String() + " - " + summary}, details...) {
		out.WriteString(strings.ReplaceAll(text.Line(line), "|", `\x7c`) + "\n")
	}
	_, err := fmt.Print(out.String())
	return err
}
