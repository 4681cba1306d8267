package conformance

import (
	"encoding/json"
	"flag"
	"strconv"
	"strings"
	"testing"
	"time"

	"runlock/backends"
	"runlock/internal/test/bed"
)

var crowdSize = flag.Int("crowd", 48, "how many runs of one name end at once, up to 256")

// A crowd is runs that each have a slot, and whose jobs wait for one file lock.
type crowd struct {
	gate *bed.Job
	runs []*bed.Process
}

// gather returns once every slot has a run in its job. The runs start one by one, and the sites take turns.
func gather(sites ...*site) crowd {
	const script = `echo >>"$0/started"; exec flock -s "$0/gate" true`
	dir := bed.Dir(sites[0])
	var c crowd
	_, c.gate = bed.HoldWith(sites[0], bed.Simple, "flock", dir+"/gate")
	for i := range *crowdSize {
		s := sites[i%len(sites)]
		c.runs = append(c.runs, s.start("--lease", "10m", "--slots", strconv.Itoa(*crowdSize), "-w", "forever", "sh", "-c", script, dir))
		bed.Await(s, "the job to start", func() bool { return len(bed.Read(dir+"/started")) == len(c.runs) })
	}
	return c
}

func (c crowd) endAtOnce() {
	c.gate.Release()
	for _, run := range c.runs {
		run.Wait().Exited(0)
	}
}

// runsInHistory returns the stored count. Status would add the runs that only a record tells of.
func (s *site) runsInHistory() int {
	s.Helper()
	backend := s.open(0, time.Minute)
	defer func() { _ = backend.Close() }()
	keys := []backends.NoteKey{{Name: s.name, Kind: backends.HistoryNote}}
	read, err := backend.Read(s.Context(), backends.Query{Notes: keys})
	bed.Must(s, err)
	summary, _, _ := strings.Cut(string(read.Notes[0].Text), "\n")
	var stored struct{ Runs int }
	bed.Must(s, json.Unmarshal([]byte(summary), &stored))
	return stored.Runs
}

// countACrowd allows that a run cannot add itself to the history in time. Guarantees promises only
// that status counts it all the same, and that the next run in its slot adds it.
func countACrowd(one, other *site) {
	gather(one, other).endAtOnce()
	for _, l := range one.status().Locks() {
		if l.Runs != *crowdSize {
			one.Fatalf("status counts %d of %d runs", l.Runs, *crowdSize)
		}
	}
	if one.runsInHistory() == *crowdSize {
		return
	}
	next := gather(other, one)
	if got := one.runsInHistory(); got != *crowdSize {
		one.Errorf("the history has %d of %d runs, although each has a successor", got, *crowdSize)
	}
	next.endAtOnce()
}

func TestSlow_EveryRunOfACrowdIsCounted(t *testing.T) {
	conformAlone(t, func(s *site) {
		s = s.with(bed.StaticBinary(s))
		countACrowd(s, s)
	})
}

// Writers of a note take turns on MySQL, so both releases must agree on how.
func TestSlow_EveryRunOfACrowdIsCountedBesideTheLastRelease(t *testing.T) {
	s := newSite(t, (*site).onServer)
	countACrowd(s.with(bed.StaticBinary(s)), s.with(bed.LastRelease.Binary(s)))
}

func TestSlow_EverySkipOfABurstIsCounted(t *testing.T) {
	const skips = 200
	conformAlone(t, func(s *site) {
		s = s.with(bed.StaticBinary(s))
		s.hold(bed.Simple, "--lease", "10m")
		s.race(skips, func(int) *bed.Process { return s.start("--lease", "10m", "echo", "ran") })
		if got := s.status().Lock("running").Skips; got != skips {
			s.Errorf("%d of %d skips are counted", got, skips)
		}
	})
}
