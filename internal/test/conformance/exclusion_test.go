//go:build linux || windows

package conformance

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

func TestSecondRunSkipsQuietly(t *testing.T) {
	conform(t, func(s *site) {
		first, job := s.hold(bed.Simple)
		s.run("echo", "ran").Silent(0)
		s.run("-E", "75", "echo", "ran").Silent(75)
		bed.Run(s, append(s.backend(), "-n", s.name+"-other", "echo", "ran")...).Printed("ran\n")
		job.Release()
		first.Wait().Silent(0)
		s.run("echo", "ran").Printed("ran\n")
	})
}

func TestCounterRaceIsExact(t *testing.T) {
	conform(t, func(s *site) { s.raceForACounter(30) })
}

func (s *site) raceForACounter(runs int) {
	const workers = 8
	s = s.with(bed.StaticBinary(s))
	counter := bed.Write(s, bed.Dir(s)+"/counter", "0\n")
	add := append([]string{"-w", "forever"}, bed.Increment(counter)...)
	var running []*bed.Process
	hasEnded := func(p *bed.Process) bool { return !p.Running() }
	for started := 0; started < runs || len(running) > 0; {
		if started < runs && len(running) < workers {
			running = append(running, s.start(add...))
			started++
			continue
		}
		bed.Await(s, "a run to end", func() bool { return slices.ContainsFunc(running, hasEnded) })
		i := slices.IndexFunc(running, hasEnded)
		running[i].Wait().Silent(0)
		running = slices.Delete(running, i, i+1)
	}
	if got, want := bed.Read(counter), fmt.Sprintln(runs); got != want {
		s.Errorf("the counter is %q, want %q", got, want)
	}
}

func TestWaiterRunsAfterTheHolder(t *testing.T) {
	conform(t, func(s *site) {
		first, job := s.hold(bed.Family)
		waiter := s.queue("-c", job.Witness())
		job.Release()
		waiter.Wait().RanAlone()
		first.Wait().Silent(0)
	})
}

func TestWaitRunsOut(t *testing.T) {
	conform(t, func(s *site) {
		s.hold(bed.Simple)
		begun := time.Now()
		s.run("-w", "1.4", "echo", "ran").Complained(121, "gave up", s.name, "held by "+bed.JobProgram+" (pid ", " on ", ", for ")
		if waited := time.Since(begun); waited < 1400*time.Millisecond {
			s.Errorf("it gave up after %v", waited)
		}
		s.run("-w", "0.1", "-E", "0", "echo", "ran").Silent(0)
		s.run("-w", "0", "echo", "ran").Silent(0)
	})
}

func TestKillNineTakesTheJobAlongAndFreesTheLock(t *testing.T) {
	conform(t, func(s *site) {
		first, job := s.hold(bed.Stubborn)
		first.Signal(syscall.SIGKILL)
		job.AwaitEnd()
		s.run("-w", "60", "-c", job.Witness()).Printed(bed.Alone)
	})
}

func TestAwkwardNamesGetLocksOfTheirOwn(t *testing.T) {
	conform(t, func(s *site) {
		long := strings.Repeat("x", 1000)
		var names []string
		for _, tail := range []string{"a/b", "a_b", "a b", "a b ", "/../../x", "'; DROP TABLE runlock_state; --", `\`, "%s?", "é", "e", "🔒", "🔓", long + "1", long + "2"} {
			names = append(names, s.name+tail)
		}
		for _, name := range names {
			bed.Hold(s, bed.Simple, append(s.backend(), "-n", name)...)
			bed.Run(s, append(s.backend(), "-n", name, "echo", "ran")...).Silent(0)
		}
		var listed []string
		for _, lock := range s.subcommand("status", "--json").Exited(0).Locks() {
			listed = append(listed, lock.Name)
		}
		if slices.Sort(names); !slices.Equal(listed, names) {
			s.Errorf("status lists %q, want %q", listed, names)
		}
	})
}
