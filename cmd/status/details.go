package status

import (
	"fmt"
	"strconv"
	"strings"

	"runlock/backends"
	"runlock/cmd/text"
	"runlock/guard/health"
	"runlock/guard/notes"
)

const detailLabelWidth = len("Last success:  ")

// printDetails prints what the table has no room for.
func (p *page) printDetails(r OwnedReport) {
	if !r.Known {
		return
	}
	for _, s := range r.Slots {
		p.printRunDetails(r, s)
	}
	p.printWaiters(r.Waiting)
	p.printLine("", health.OK)
	p.printDetail("Owner", r.Owner)
	p.printWrapped(padded("Check:", detailLabelWidth), r.Verdict().String(), r.Verdict())
	p.printDetail("Last success", p.exact(r.LastSuccess))
	p.printDetail("Last failure", p.exact(r.LastFailure))
	if r.Err != nil {
		return // the rest may be wrong, and a finding has said why
	}
	if expected := describeExpectation(r.Report); expected != "" {
		p.printDetail("Expected", "a success "+expected)
	} else {
		p.printDetail("Expected", "nothing, so the job is never late")
	}
	p.printDetail("Success due", p.exact(r.Due()))
	if r.AlertAfter > 0 {
		p.printDetail("Alert after", text.Duration(r.AlertAfter))
	}
	p.printDetail("Runs", strconv.Itoa(r.Runs))
	p.printDetail("Unsuccessful", describeFailureCount(r.Report)) // replaced runs too
	p.printDetail("Skips", strconv.Itoa(r.Skips))
	p.printErrors(errorLines(r.Report))
}

// printErrors marks each line, so that none can pass for runlock's own.
func (p *page) printErrors(lines []string) {
	if len(lines) == 0 {
		return
	}
	p.printLine("", health.OK)
	p.printLine("The end of the failed run's stderr:", health.OK)
	for _, line := range lines {
		p.printLine("> "+strings.ReplaceAll(line, "\t", "    "), health.OK)
	}
}

// printRunDetails describes the holder of a slot, or else its last run.
func (p *page) printRunDetails(r OwnedReport, s backends.LockStatus) {
	if !s.Held && s.Record == nil {
		return
	}
	p.printLine("", health.OK)
	if len(r.Slots) > 1 || s.Slot != 1 {
		p.printDetail("Slot", slotOf(s.Key))
	}
	who := s.Who()
	p.printDetail("For job", s.For)
	p.printDetail("Program", who.Program)
	p.printDetail("Label", s.Label)
	p.printDetail("Host", who.Host)
	p.printDetail("User", who.User)
	if who.PID != 0 {
		p.printDetail("PID", strconv.Itoa(who.PID))
	}
	if s.Unrecorded.Session != 0 {
		p.printDetail("Session", fmt.Sprint(s.Unrecorded.Session))
	}
	p.printDetail("Started", p.exact(who.Started))
	if run, over := finishedRun(r.Report, s); over {
		p.printDetail("Ended", p.exact(run.Ended))
		p.printDetail("Took", p.lasted(&run))
		p.printDetail("Result", text.End(run))
	}
}

func (p *page) printWaiters(waiters []notes.Waiter) {
	if len(waiters) > 0 {
		p.printLine("", health.OK)
	}
	for i, w := range waiters {
		words := fmt.Sprintf("%s on %s, pid %d, began %s", w.User, w.Host, w.PID, p.relative(w.Since))
		if w.Shared {
			words += ", shared"
		}
		if w.For != "" {
			words += ", for job " + w.For
		}
		if w.Label != "" {
			words += ": " + w.Label
		}
		p.printDetail(fmt.Sprint("Waiter ", i+1), words)
	}
}

// printDetail leaves out what is not known.
func (p *page) printDetail(label, words string) {
	if words != "" {
		p.printWrapped(padded(label+":", detailLabelWidth), words, health.OK)
	}
}

// describeExpectation reads as in "every 1d". It is empty if nothing is expected.
func describeExpectation(r health.Report) string {
	switch at := r.ExpectAt; {
	case at.At != "":
		return fmt.Sprintf("within %s of %q in %s", text.Duration(at.Within), at.At, at.Zone)
	case r.ExpectEvery > 0:
		return "every " + text.Duration(r.ExpectEvery)
	}
	return ""
}

func describeFailureCount(r health.Report) string {
	if r.FailuresInARow == 0 {
		return strconv.Itoa(r.Failures)
	}
	return fmt.Sprintf("%d (%d in a row)", r.Failures, r.FailuresInARow)
}
