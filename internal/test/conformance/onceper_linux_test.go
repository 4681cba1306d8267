package conformance

import (
	"slices"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

func TestOncePerRunsOneOfTwelve(t *testing.T) {
	conform(t, func(s *site) {
		noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
		// Clocks that stand some seconds apart, just after the hour.
		hosts := []*site{s.withClock(noon), s.withClock(noon.Add(3 * time.Second)), s.withClock(noon.Add(9 * time.Second))}
		args := []string{"--once-per", "1h", "echo", "ran"}
		if ran := s.race(12, func(i int) *bed.Process { return hosts[i%len(hosts)].start(args...) }); ran != 1 {
			s.Errorf("%d of 12 ran", ran)
		}
		s.withClock(noon.Add(-2 * time.Second)).run(args...).Silent(0)
		hosts[0].run(args...).Silent(0)
		s.withClock(noon.Add(time.Hour)).run(args...).Printed("ran\n")
	})
}

func TestFarOffClockDoesNotBlockOthers(t *testing.T) {
	conform(t, func(s *site) {
		s.withClock(time.Now().AddDate(0, 0, 400)).run("--once-per", "1d", "echo", "ran").Printed("ran\n")
		s.run("--once-per", "1d", "echo", "ran").Printed("ran\n")
	})
}

func TestCommandThatCannotBeRunUsesNoWindow(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--once-per", century, "/").Exited(126)
		s.run("--once-per", century, "echo", "ran").Printed("ran\n")
	})
}

func TestCrashedRunHasUsedItsWindow(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--once-per", century, "--lease", "3s", "-c", "kill -KILL $PPID; exec sleep 600").Exited(-1)
		s.run("--once-per", century, "-w", "60", "echo", "ran").Silent(0)
	})
}

func TestRunBelongsToTheWindowInWhichItWasInvoked(t *testing.T) {
	conform(t, func(s *site) {
		clock := bed.NewClock(s, time.Now())
		s = s.with(clock.Binary)
		set := func(day, hour int) { clock.Set(time.Date(2030, 1, day, hour, 30, 0, 0, time.UTC)) }
		daily := []string{"--once-per", "1d", "-v", "-w", "forever"}
		// waitPastMidnight has a run that was invoked at 23:30 wait for the holder until 00:30.
		waitPastMidnight := func(day int, holderFlags ...string) bed.Result {
			set(day, 23)
			_, job := s.hold(bed.Simple, holderFlags...)
			waiter := s.start(append(daily, "echo", "ran")...)
			waiter.AwaitStderr("waiting for lock")
			set(day+1, 0)
			job.Release()
			return waiter.Wait().Exited(0)
		}
		waitPastMidnight(1, "--once-per", "1d").Hides("ran\n")
		if got := waitPastMidnight(2).Stdout; got != "ran\n" {
			s.Errorf("the run of the second day printed %q", got)
		}
		set(3, 23)
		s.run("--once-per", "1d", "echo", "ran").Printed("ran\n")
	})
}

func TestReplaceNeverEvictsTheRunOfItsOwnWindow(t *testing.T) {
	conform(t, func(s *site) {
		for range 5 {
			s.name = bed.Unique("job")
			args := []string{"--once-per", century, "--replace", "-c", "sleep 1.2; echo ran"} // longer than a heartbeat
			if ran := s.race(3, func(int) *bed.Process { return s.start(args...) }); ran != 1 {
				s.Fatalf("%d of 3 finished", ran)
			}
		}
	})
}

func TestWindowWhoseWriteLandsButFailsIsGivenBack(t *testing.T) {
	t.Parallel()
	strace := bed.Tool(t, "strace", "strace")
	for _, backend := range []string{"--dir", "--shared-dir"} {
		run := func(dir string, wrapper ...string) bed.Result {
			argv := slices.Concat(wrapper, []string{bed.StaticBinary(t), backend, dir, "-n", "job", "--once-per", century, "echo", "ran"})
			return bed.Launch(t, bed.Command(argv...)).Wait()
		}
		// The record is in place by the time that its directory is synced.
		withSync := func(dir, fault string) bed.Result {
			synced := map[string]string{"--dir": dir, "--shared-dir": dir + "/job.lockdir/1"}[backend]
			return run(dir, strace, "-f", "-o", "/dev/null", "-P", synced, "-e", "trace=fsync", "-e", "inject=fsync:"+fault)
		}
		dir := bed.Dir(t)
		withSync(dir, "error=EIO").Complained(125, "input/output error").Hides("may count as used")
		run(dir).Printed("ran\n")

		dir = bed.Dir(t)
		if got := withSync(dir, "delay_enter=2500000").Exited(0).Stdout; got != "ran\n" { // strace may warn of the delay
			t.Errorf("with a slow fsync the job printed %q", got)
		}
		run(dir).Silent(0)
	}
}

func TestWindowLastsUntilItsEndInTheZoneThatUsedIt(t *testing.T) {
	conform(t, func(s *site) {
		fire := func(zone string, day, hour int, args ...string) bed.Result {
			s.Helper()
			at := time.Date(2030, 1, day, hour, 0, 0, 0, time.UTC)
			return s.withClock(at).startInShell("TZ="+zone+` "$@"`, args...).Wait()
		}
		daily := []string{"--once-per", "1d", "echo", "ran"}
		for day := 1; day <= 2; day++ { // 23:00 is midnight in Berlin
			fire("Europe/Berlin", day, 23, daily...).Printed("ran\n")
			fire("UTC", day+1, 0, daily...).Silent(0)
		}
		fire("UTC", 4, 0, daily...).Printed("ran\n")
		fire("Europe/Berlin", 4, 23, daily...).Silent(0)
		fire("UTC", 4, 23, "--once-per", "1h", "echo", "ran").Printed("ran\n")

		twice := []string{"--once-per", "1d", "--attempts", "2", "false"}
		fire("Europe/Berlin", 7, 23, twice...).Silent(1)
		fire("UTC", 8, 0, twice...).Silent(1)
		fire("UTC", 8, 1, twice...).Silent(0)
	})
}
