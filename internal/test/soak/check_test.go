//go:build linux

package soak

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	// skipped is the status that the runs give -E.
	skipped = 75
	stopped = 123
)

type fault struct {
	kind         faultKind
	victim       string
	began, ended time.Time
	// outage is how long the victim could not reach its server, if that was all.
	outage time.Duration
}

type history struct {
	lease time.Duration
	// leased is true where stored leases leave no bounds for an overlap to be within.
	leased   bool
	attempts []*attempt
	faults   []fault
}

// A stint is the time from a job's first journal line to its last.
type stint struct {
	id, slot    string
	first, last time.Time
	lines       []time.Time
}

// lastWorkBy returns the time of the job's last line that is not after t. A job that is suspended writes none.
func (s *stint) lastWorkBy(t time.Time) (last time.Time) {
	for _, line := range s.lines {
		if !line.After(t) {
			last = line
		}
	}
	return last
}

type report struct {
	runs, skips, faults, allowedOverlaps, outagesSurvived int
	overlaps, stuck, failures                             []string
}

func (r *report) add(more report) {
	r.runs, r.skips, r.faults = r.runs+more.runs, r.skips+more.skips, r.faults+more.faults
	r.allowedOverlaps, r.outagesSurvived = r.allowedOverlaps+more.allowedOverlaps, r.outagesSurvived+more.outagesSurvived
	r.overlaps, r.stuck, r.failures = append(r.overlaps, more.overlaps...), append(r.stuck, more.stuck...), append(r.failures, more.failures...)
}

func (r report) findings() []string { return slices.Concat(r.overlaps, r.stuck, r.failures) }

func (r report) String() string {
	return fmt.Sprintf("%d runs, %d skips, %d faults, %d short outages survived, %d overlaps within the bounds, %d outside, %d stuck locks, %d failures with no fault",
		r.runs, r.skips, r.faults, r.outagesSurvived, r.allowedOverlaps, len(r.overlaps), len(r.stuck), len(r.failures))
}

// readJournal returns the stints in the order in which they began.
func readJournal(journal string) (stints []*stint) {
	byID := map[string]*stint{}
	for line := range strings.Lines(journal) {
		id, stamp, _ := strings.Cut(strings.TrimSpace(line), " ")
		stamp, slot, _ := strings.Cut(stamp, " ")
		micros, _ := strconv.ParseInt(stamp, 10, 64)
		if byID[id] == nil {
			byID[id] = &stint{id: id, slot: slot, first: time.UnixMicro(micros)}
			stints = append(stints, byID[id])
		}
		byID[id].last = time.UnixMicro(micros)
		byID[id].lines = append(byID[id].lines, byID[id].last)
	}
	slices.SortFunc(stints, func(a, b *stint) int { return a.first.Compare(b.first) })
	return stints
}

func (h history) check(journal string) report {
	stints := readJournal(journal)
	r := report{runs: len(stints), faults: len(h.faults)}
	// A cut-off holder's lease, then that of a waiter on the same host, and room for a busy machine.
	longestPause := 2*h.lease + 3*time.Second
	readers := map[string]bool{}
	for _, a := range h.attempts {
		readers[a.id] = slices.Contains(a.flags, "-s") || slices.Contains(a.flags, "--with-shared")
	}
	var idleSince time.Time
	for i, earlier := range stints {
		if pause := earlier.first.Sub(idleSince); i > 0 && pause > longestPause {
			r.stuck = append(r.stuck, fmt.Sprintf("no job worked for %v before %s", pause, earlier.id))
		}
		idleSince = slices.MaxFunc([]time.Time{idleSince, earlier.last}, time.Time.Compare)
		for _, later := range stints[i+1:] {
			if !later.first.Before(earlier.last) {
				break
			}
			switch {
			case readers[later.id] && readers[earlier.id]:
			case !readers[later.id] && !readers[earlier.id] && later.slot != earlier.slot:
			case !h.leased && h.allows(earlier, later):
				r.allowedOverlaps++
			default:
				r.overlaps = append(r.overlaps, fmt.Sprintf("%s began %v before %s ended", later.id, earlier.last.Sub(later.first), earlier.id))
			}
		}
	}
	r.overlaps = append(r.overlaps, h.windowsUsedTwice(stints)...)
	for _, a := range h.attempts {
		if slices.ContainsFunc(h.faults, func(f fault) bool { return h.leased && f.victim == a.id && 0 < f.outage && f.outage < h.lease/2 }) {
			if a.status != 0 || a.stderr.Len() > 0 {
				r.failures = append(r.failures, fmt.Sprintf("%s did not survive a short outage: %s", a.id, &a.stderr))
			} else {
				r.outagesSurvived++
			}
		}
		if a.status == skipped {
			r.skips++
		} else if a.status != 0 && !h.explains(a) {
			r.failures = append(r.failures, fmt.Sprintf("%s exited with %d: %s", a.id, a.status, &a.stderr))
		}
	}
	return r
}

// allows reports whether an overlap lies within the bounds of a fault that hit one of the two.
func (h history) allows(earlier, later *stint) bool {
	end := earlier.lastWorkBy(later.last)
	return slices.ContainsFunc(h.faults, func(f fault) bool {
		hit := f.victim == earlier.id || f.victim == later.id
		return hit && f.kind.overlap > 0 && later.first.After(f.began) && end.Before(f.ended.Add(f.kind.overlap))
	})
}

// windowsUsedTwice goes by runs that were invoked, and had started their job, within one window.
func (h history) windowsUsedTwice(stints []*stint) (findings []string) {
	started := map[string]time.Time{}
	for _, s := range stints {
		started[s.id] = s.first
	}
	usedBy := map[time.Time]string{}
	for _, a := range h.attempts {
		if w := a.began.Truncate(window); slices.Contains(a.flags, "--once-per") && w.Equal(started[a.id].Truncate(window)) {
			if other, used := usedBy[w]; used {
				findings = append(findings, fmt.Sprintf("%s and %s both ran in one window", other, a.id))
			}
			usedBy[w] = a.id
		}
	}
	return findings
}

// explains reports whether there was a fault during an attempt, or a --replace if it was stopped.
func (h history) explains(a *attempt) bool {
	if a.status == stopped && slices.ContainsFunc(h.attempts, func(b *attempt) bool {
		return b != a && slices.Contains(b.flags, "--replace") && a.began.Before(b.ended) && a.ended.After(b.began)
	}) {
		return true
	}
	return slices.ContainsFunc(h.faults, func(f fault) bool { return a.began.Before(f.ended) && a.ended.After(f.began) })
}

func TestCheckerHoldsOverlapsAndPausesToTheBounds(t *testing.T) {
	at := time.UnixMicro(1_000_000)
	h := history{lease: shortLease, faults: []fault{{killRunlock, "a", at, at, 0}}}
	for journal, want := range map[string][3]int{ // allowed overlaps, others, stuck locks
		"a 0\na 900000\nb 950000\nb 990000\n":                  {0, 0, 0},
		"a 0 1\nb 1000 2\na 2000 1\nb 3000 2\n":                {0, 0, 0},
		"a 0\nb 1001000\na 1002000\nb 1900000\n":               {1, 0, 0},
		"a 0\nb 1001000\na 1800000\nb 1900000\n":               {0, 1, 0},
		"a 0\na 1010000\nb 1500000\nb 1510000\na 1800000\n":    {1, 0, 0},
		"a 0\na 1490000\nb 1500000\nb 1510000\na 1800000\n":    {0, 1, 0},
		"a 0\nb 900000\na 1002000\nb 1003000\n":                {0, 1, 0},
		"c 0\nb 1001000\nc 1002000\nb 1003000\n":               {0, 1, 0},
		"a 0\na 1000000\nb 60000000\nb 60001000\nc 60002000\n": {0, 0, 1},
	} {
		if r := h.check(journal); [3]int{r.allowedOverlaps, len(r.overlaps), len(r.stuck)} != want {
			t.Errorf("%q: %v", journal, r)
		}
	}
}

func TestCheckerLetsOnlyReadersOverlap(t *testing.T) {
	h := history{attempts: []*attempt{{id: "a", flags: []string{"-s"}}, {id: "b", flags: []string{"--with-shared"}}, {id: "c"}}}
	if r := h.check("a 0 1\nb 10 1\na 20 1\n"); len(r.overlaps) != 0 {
		t.Errorf("two readers: %v", r)
	}
	if r := h.check("a 0 2\nc 10 1\na 20 2\n"); len(r.overlaps) != 1 {
		t.Errorf("a reader and a writer: %v", r)
	}
}

func TestCheckerSeesAWindowUsedTwice(t *testing.T) {
	oncePer := func(id string) *attempt {
		return &attempt{id: id, flags: []string{"--once-per"}, began: time.UnixMicro(1_100_000)}
	}
	h := history{attempts: []*attempt{oncePer("a"), oncePer("b")}}
	if r := h.check("a 1200000\nb 1300000\n"); len(r.overlaps) != 1 {
		t.Errorf("two jobs: %v", r)
	}
	if r := h.check("a 1200000\n"); len(r.overlaps) != 0 {
		t.Errorf("one job: %v", r)
	}
}
