package conformance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// as returns the start of a command line that runs runlock on a host of the given name.
func (s *site) as(host string, flags ...string) []string {
	rename := []string{"unshare", "--uts", "sh", "-c", `hostname "$0" && exec "$@"`, host, s.binary}
	return slices.Concat(rename, s.args(flags...))
}

func (s *site) runOn(host string, args ...string) bed.Result {
	s.Helper()
	return bed.Launch(s, bed.Command(s.as(host, args...)...)).Wait()
}

func TestTablesFit80Columns(t *testing.T) {
	bed.NeedNamespaces(t)
	const host = "ip-10-200-112-134.eu-central-1.compute.internal.example.com"
	conform(t, func(s *site) {
		s.name += strings.Repeat("x", 20-len(s.name))
		s.runOn(host, "true").Silent(0)
		bed.HoldWith(s, bed.Simple, s.as(host, "--slots", "2", "--expect-every", "1ms", "--alert-after", "1ms")...)
		s.runOn(host, "--slots", "2", "--max-time", "0.1", "sleep", "60").Exited(124)
		reason := strings.Repeat("a new disk ", 20) + strings.Repeat("x", 200)
		s.runOn(host, "--pause", "1h", "--host", host, "--reason", reason).Silent(0)
		bed.Run(s, append(s.backend(), "--all", "--pause", "1h", "--host", host, "--reason", reason)...).Silent(0)

		for _, args := range [][]string{nil, {s.name}, {"--history"}, {"--history", s.name}} {
			s.shows(args, `\A.*SLOT `, ` ip-\S*\.\.`, `max-time`)
			for line := range strings.Lines(s.subcommand("status", args...).Stdout) {
				if len(line) > 80+len("\n") {
					s.Errorf("status %q prints %q", args, line)
				}
			}
		}
		s.shows([]string{s.name}, `^  CRITICAL `, `^Host: +`+host+`$`, `^  note +paused on`, `^All locks: +paused `)
	})
}

func TestPauseWarnsOfAHostInNoHistory(t *testing.T) {
	bed.NeedNamespaces(t)
	conform(t, func(s *site) {
		all := func(args ...string) bed.Result {
			return bed.Run(s, slices.Concat(s.backend(), []string{"--all"}, args)...)
		}
		s.runOn("web1.dc1", "true").Silent(0)
		s.runOn("web2.dc1", "true").Silent(0)
		other := *s
		other.name += "-other"
		other.runOn("db1", "true").Silent(0)

		s.run("--pause", "1h", "--host", "wbe2").Complained(0, `"wbe2"`, s.name, "web1.dc1, web2.dc1")
		if l := s.status().Lock("idle"); len(l.Pauses) != 1 {
			s.Errorf("the warning has cost the pause: %+v", l)
		}
		s.run("--pause", "1h", "--host", "web2.dc2").Complained(0, `"web2.dc2"`)
		s.run("--pause", "1h", "--host", "db1").Complained(0, `"db1"`)
		all("--pause", "1h", "--host", "wbe2").Complained(0, `"wbe2"`, "no lock's history")

		s.run("--pause", "1h", "--host", "WEB2").Silent(0)
		s.run("--pause", "1h", "--host", "web1.dc1").Silent(0) // no longer in a record
		all("--pause", "1h", "--host", "web1").Silent(0)
		all("--pause", "1h", "--host", "db1").Silent(0)
		s.run("--pause", "1h", "--host", "wbe2", "-q").Silent(0)
		all("--resume", "--host", "wbe2").Silent(0)

		s.setNote("history", `{"format":2}`)
		s.run("--pause", "1h", "--host", "web1").Complained(0, "cannot be told", "upgrade")
	})
}

func TestResumeOfOneHostFreesNoOther(t *testing.T) {
	bed.NeedNamespaces(t)
	conform(t, func(s *site) {
		runsOnlyOn := func(want ...string) {
			s.Helper()
			var got []string
			for _, host := range []string{"web1.dc1", "web1.dc2"} {
				got = append(got, strings.Fields(s.runOn(host, "echo", host).Exited(0).Stdout)...)
			}
			if !slices.Equal(got, want) {
				s.Fatalf("the job runs on %q, want %q", got, want)
			}
		}
		runsOnlyOn("web1.dc1", "web1.dc2")
		s.run("--pause", "1h", "--host", "web1.dc1").Silent(0)
		s.run("--pause", "1h", "--host", "web1.dc2").Silent(0)
		s.run("--resume", "--host", "web1.dc1").Silent(0)
		runsOnlyOn("web1.dc1")

		s.run("--pause", "1h", "--host", "web1").Silent(0)
		s.run("--resume", "--host", "web1.dc1").Complained(0, "another pause remains", "on web1 until")
		runsOnlyOn()
		s.run("--resume", "--host", "web1").Silent(0)
		runsOnlyOn("web1.dc1", "web1.dc2")
	})
}

// A directory that this host exports over NFS is one kind of place whose locks other hosts do not see.
func TestHostsThatAlternateOnALocalLockAreRefused(t *testing.T) {
	bed.NeedNamespaces(t)
	t.Parallel()
	s := newSite(t, (*site).inDir)
	runOn := func(s *site, host string) bed.Result {
		export := `mount -t tmpfs none /var/lib && mkdir /var/lib/nfs && printf '%s\t*\n' "$0" >/var/lib/nfs/etab && exec "$@"`
		argv := append([]string{"unshare", "--mount", "sh", "-c", export, s.hosts[0][1]}, s.as(host, "-q", "echo", "ran")...)
		return bed.Launch(s, bed.Command(argv...)).Wait()
	}
	for _, host := range []string{"a", "a", "b", "b"} { // the job has moved
		runOn(s, host).Printed("ran\n")
	}
	runOn(s, "a").Complained(125, "also runs on b", "--shared-dir")
	runOn(s, "b").Printed("ran\n")
	runOn(s.withClock(time.Now().Add(25*time.Hour)), "a").Printed("ran\n")
}
