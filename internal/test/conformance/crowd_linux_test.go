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
	dir   string
	slots int
	runs  []*bed.Process
}

// join returns once n more runs are in their jobs, which the given shell runs.
func (c *crowd) join(s *site, n int, shell string) {
	s.Helper()
	const script = `echo >>"$0/started"; exec flock -s "$0/gate" true`
	for range n {
		run := s.start("--lease", "10m", "--slots", strconv.Itoa(c.slots), "-w", "forever", shell, "-c", script, c.dir)
		c.runs = append(c.runs, run)
		bed.Await(s, "the job to start", func() bool { return len(bed.Read(c.dir+"/started")) == len(c.runs) })
	}
}

// endAtOnce lets gather start the runs, ends all of their jobs, and returns the stored history.
// Status would add the runs that only a record tells of.
func (s *site) endAtOnce(slots int, gather func(*crowd)) (summary, runs string) {
	s.Helper()
	c := &crowd{dir: bed.Dir(s), slots: slots}
	_, gate := bed.HoldWith(s, bed.Simple, "flock", c.dir+"/gate")
	gather(c)
	gate.Release()
	for _, run := range c.runs {
		run.Wait().Exited(0)
	}
	backend := s.open(0, time.Minute)
	defer func() { _ = backend.Close() }()
	keys := []backends.NoteKey{{Name: s.name, Kind: backends.HistoryNote}}
	read, err := backend.Read(s.Context(), backends.Query{Notes: keys})
	bed.Must(s, err)
	summary, runs, _ = strings.Cut(string(read.Notes[0].Text), "\n")
	return summary, runs
}

func TestEveryRunOfACrowdIsCounted(t *testing.T) {
	conformAlone(t, func(s *site) {
		s = s.with(bed.StaticBinary(s))
		summary, _ := s.endAtOnce(*crowdSize, func(c *crowd) { c.join(s, *crowdSize, "sh") })
		var stored struct{ Runs int }
		bed.Must(s, json.Unmarshal([]byte(summary), &stored))
		if stored.Runs != *crowdSize {
			s.Errorf("%d of %d runs are counted", stored.Runs, *crowdSize)
		}
	})
}

// Release 0.2.0 does not queue, and may lose its own runs, but no others.
func TestEveryRunOfACrowdIsCountedBesideAnEarlierRelease(t *testing.T) {
	const each = 16
	s := newSite(t, (*site).onServer)
	_, runs := s.endAtOnce(2*each, func(c *crowd) {
		c.join(s.with(bed.Releases[1].Binary(s)), each, "sh")
		c.join(s.with(bed.StaticBinary(s)), each, "/bin/sh")
	})
	if got := strings.Count(runs, "/bin/sh"); got != each {
		t.Errorf("the history has %d of %d runs:\n%s", got, each, runs)
	}
}

func TestEverySkipOfABurstIsCounted(t *testing.T) {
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
