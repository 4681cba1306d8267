package status

import (
	"slices"

	"runlock/backends"
	"runlock/cmd/text"
	"runlock/guard/health"
	"runlock/guard/notes"
)

// An ownedRun points into a report, since there may be a million runs.
type ownedRun struct {
	*notes.PastRun
	report *OwnedReport
}

// PrintHistory prints the past runs, newest first. If named, the user has asked for one lock.
func PrintHistory(reports []OwnedReport, named, asJSON bool) error {
	runs := mergedRuns(reports)
	if asJSON {
		return printJSON(runs, func(r ownedRun) RunJSON { return PastRunOf(*r.PastRun, r.report.Owner) })
	}
	p := newPage()
	t := startTable(p, runColumns(p, reports, named), runs)
	verdicts := verdictsOnRuns(reports)
	for _, r := range runs {
		t.printRow(r, verdicts[r.Claim])
		p.printNote("label", r.Label, health.OK)
	}
	return p.out.Flush()
}

// mergedRuns merges the histories of several locks by the time at which each run started.
func mergedRuns(reports []OwnedReport) []ownedRun {
	total := 0
	for _, r := range reports {
		total += len(r.History)
	}
	runs := make([]ownedRun, 0, total)
	for i, r := range reports {
		for j := range r.History {
			runs = append(runs, ownedRun{&r.History[j], &reports[i]})
		}
	}
	if len(reports) > 1 {
		slices.SortStableFunc(runs, func(a, b ownedRun) int { return b.Started.Compare(a.Started) })
	}
	return runs
}

// runColumns gives the room of the name to exact times, if the user has given the name.
func runColumns(p *page, reports []OwnedReport, named bool) []column[ownedRun] {
	hasOwners := slices.ContainsFunc(reports, func(r OwnedReport) bool { return r.Owner != "" })
	hasSlots := slices.ContainsFunc(reports, func(r OwnedReport) bool {
		return slices.ContainsFunc(r.History, func(run notes.PastRun) bool { return run.Slot != 1 })
	})
	formatTime := p.relative
	if named {
		formatTime = p.exactInTable
	}
	return []column[ownedRun]{
		{title: "NAME", cell: func(r ownedRun) string { return r.Name }, hidden: named, isName: true},
		{title: "OWNER", cell: func(r ownedRun) string { return r.report.Owner }, hidden: !hasOwners, shortened: true},
		{title: "SLOT", cell: func(r ownedRun) string { return slotOf(r.Key) }, hidden: !hasSlots},
		{title: "HOST", cell: func(r ownedRun) string { return r.Host }, hidden: hasOwners, shortened: true},
		{title: "STARTED", cell: func(r ownedRun) string { return formatTime(r.Started) }},
		{title: "FOR", cell: func(r ownedRun) string { return p.lasted(r.PastRun) }},
		{title: "RESULT", cell: func(r ownedRun) string { return text.End(*r.PastRun) }},
	}
}

// verdictsOnRuns has the runs that a finding names.
func verdictsOnRuns(reports []OwnedReport) map[backends.Claim]health.Verdict {
	verdicts := map[backends.Claim]health.Verdict{}
	for _, r := range reports {
		for _, f := range r.Findings() {
			switch {
			case f.Run != nil:
				verdicts[f.Run.Claim] = f.Problem.Verdict()
			case f.Holder.Recorded:
				verdicts[f.Holder.Record.Claim] = f.Problem.Verdict()
			}
		}
	}
	return verdicts
}

// lasted is how long a run took, or has taken so far.
func (p *page) lasted(r *notes.PastRun) string {
	switch {
	case r.Running:
		return text.Duration(max(0, p.now.Sub(r.Started)))
	case r.Ended.IsZero():
		return ""
	}
	return text.Duration(max(0, r.Ended.Sub(r.Started)))
}
