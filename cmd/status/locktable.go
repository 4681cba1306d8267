package status

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"runlock/backends"
	"runlock/cmd/text"
	"runlock/guard/health"
	"runlock/guard/notes"
)

// noteLabelWidth has room for an indent and the longest verdict.
const noteLabelWidth = len("  CRITICAL  ")

// A slotRow is a line of the table of locks.
type slotRow struct {
	*OwnedReport
	slot backends.LockStatus
}

// PrintLocks prints a row for each lock and slot, and under it what is wrong or unusual. A lock that
// was asked for by name also gets its details.
func PrintLocks(seen Survey, named, asJSON bool) error {
	var rows []slotRow
	for i, r := range seen.Reports {
		for _, s := range r.Slots {
			rows = append(rows, slotRow{&seen.Reports[i], s})
		}
	}
	if asJSON {
		return printJSON(rows, lockOf)
	}
	p := newPage()
	t := startTable(p, lockColumns(p, rows), rows)
	for _, r := range seen.Reports {
		for _, s := range r.Slots {
			t.printRow(slotRow{&r, s}, r.Verdict())
			if s.Held {
				p.printNote("for job", s.For, health.OK)
				p.printNote("label", s.Label, health.OK)
			}
		}
		p.printNotes(r, seen.Where)
	}
	p.printPausesOfAll(seen.Reports)
	if named {
		for _, r := range seen.Reports {
			p.printDetails(r)
		}
	}
	return p.out.Flush()
}

// lockColumns has the owner in place of the host with --all-users, whose locks are all local.
func lockColumns(p *page, rows []slotRow) []column[slotRow] {
	hasOwners := slices.ContainsFunc(rows, func(r slotRow) bool { return r.Owner != "" })
	hasSlots := slices.ContainsFunc(rows, func(r slotRow) bool { return r.slot.Slot != 1 })
	return []column[slotRow]{
		{title: "NAME", cell: func(r slotRow) string { return r.Name }, isName: true},
		{title: "OWNER", cell: func(r slotRow) string { return r.Owner }, hidden: !hasOwners, shortened: true},
		{title: "SLOT", cell: func(r slotRow) string { return slotOf(r.slot.Key) }, hidden: !hasSlots},
		{title: "STATE", cell: slotRow.state},
		{title: "HOST", cell: func(r slotRow) string { return r.slot.Who().Host }, hidden: hasOwners, shortened: true},
		{title: "STARTED", cell: func(r slotRow) string { return p.relative(r.started(p.now)) }},
		{title: "LAST RESULT", cell: slotRow.lastResult},
		{title: "LAST OK", cell: func(r slotRow) string { return p.relative(r.LastSuccess) }},
	}
}

func slotOf(key backends.Key) string {
	if key.IsReader() {
		return "shared"
	}
	return strconv.Itoa(key.Slot)
}

func (r slotRow) state() string {
	state := stateOf(r.slot)
	switch {
	case state == "idle" && !r.Known && r.Doubt() == nil:
		return "never seen"
	case state == "idle" && isPausedHere(r.Report):
		return "paused"
	}
	return state
}

// started is an estimate for a holder that has no record.
func (r slotRow) started(now time.Time) time.Time {
	if age := r.slot.AgeAt(now); r.slot.Held && age > 0 {
		return now.Add(-age)
	}
	return r.slot.Who().Started
}

// lastResult is that of the slot's run, or while that goes on, of the run before it. A report does not
// tell which slot has had the last success, so with several slots that is left out.
func (r slotRow) lastResult() string {
	run, over := finishedRun(r.Report, r.slot)
	switch {
	case over:
		return briefEnd(run)
	case r.LastFailed != nil && r.LastFailed.Slot == r.slot.Slot:
		return briefEnd(*r.LastFailed)
	case len(r.Slots) > 1:
		return ""
	case r.FailuresInARow > 0:
		return "failed"
	case !r.LastSuccess.IsZero():
		return "exit 0"
	}
	return ""
}

// finishedRun returns the run that a slot shows, if its job is over. Only the history knows why
// runlock stopped a job, and how a run that lost its lock has ended.
func finishedRun(r health.Report, s backends.LockStatus) (run notes.PastRun, over bool) {
	switch {
	case s.Record == nil, s.Held && !s.Recorded, s.Held && s.Record.Ended.IsZero():
		return run, false
	case r.LastFailed != nil && r.LastFailed.Run == s.Record.Run:
		return *r.LastFailed, true
	}
	return notes.PastRun{Record: *s.Record}, true
}

// briefEnd is End for a narrow column.
func briefEnd(r notes.PastRun) string {
	switch {
	case r.Ended.IsZero():
		return "no end"
	case r.Stopped == backends.ByStop:
		return "stopped"
	case r.Stopped == backends.ByReplace:
		return "replaced"
	case r.Stopped == backends.ByLoss:
		return "lost lock"
	case r.Stopped != "":
		return string(r.Stopped)
	}
	return text.Exit(r.Exit)
}

func (p *page) printNotes(r OwnedReport, where string) {
	for _, f := range r.Findings() {
		v := f.Problem.Verdict()
		p.printNote(v.String(), wordFinding(f, r.Report, where), v)
	}
	for _, s := range r.Slots {
		if s.Held && !s.Recorded {
			p.printNote("note", "held by "+text.Holder(s), health.OK)
		}
		if s.Silent > 0 {
			p.printNote("note", fmt.Sprintf("the holder has missed its heartbeats for %s, so it may be down or cut off",
				text.Duration(s.Silent)), health.OK)
		}
	}
	if len(r.Waiting) > 0 {
		waiting := fmt.Sprintf("%d waiting; the oldest began %s", len(r.Waiting), p.relative(waitingSince(r.Report)))
		p.printNote("note", waiting, health.OK)
	}
	for _, pause := range r.Pauses {
		if !pause.All {
			p.printNote("note", text.Pause(pause), health.OK)
		}
	}
}

// printNote puts a remark under a row, unless it is empty.
func (p *page) printNote(kind, words string, v health.Verdict) {
	if words != "" {
		p.printWrapped(padded("  "+kind, noteLabelWidth), words, v)
	}
}

// printPausesOfAll prints each pause of --all once, though every report has it.
func (p *page) printPausesOfAll(reports []OwnedReport) {
	var lines []string
	for _, r := range reports {
		for _, pause := range r.Pauses {
			switch {
			case pause.All && r.Owner != "":
				lines = append(lines, "those of "+r.Owner+" are "+text.Pause(pause))
			case pause.All:
				lines = append(lines, text.Pause(pause))
			}
		}
	}
	slices.Sort(lines)
	for _, line := range slices.Compact(lines) {
		p.printLine("", health.OK)
		p.printWrapped("All locks:  ", line, health.OK)
	}
}
