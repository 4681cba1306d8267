package conformance

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
	"runlock/internal/test/contract"
)

func TestKeptErrorsStayText(t *testing.T) {
	conform(t, func(s *site) {
		const hostile = `printf "%3000s'; --\0\377é\n\033[2J|x\n" >&2; exit 1`
		s.run("--keep-errors", "-c", hostile).Exited(1)
		if kept := s.status().Lock("idle").Errors; len(kept) != 2048 || !strings.HasSuffix(kept, "'; --\x00?é\n\x1b[2J|x\n") {
			s.Errorf("status has %d bytes: %q", len(kept), kept)
		}
		for _, args := range [][]string{{s.name}, {"--check"}, {"--json"}, {}} {
			if out := s.subcommand("status", args...).Stdout; strings.ContainsAny(out, "\x00\x1b") || !strings.Contains(out, "[2J") {
				s.Errorf("status %q prints %q", args, out)
			}
		}
		s.subcommand("status", "--check").Hides("|")
	})
}

func TestStatusSaysThatAJobWasKilled(t *testing.T) {
	conform(t, func(s *site) {
		s.run("-c", "sleep 0.1; kill -9 $$").Exited(137)
		s.shows([]string{s.name}, ` killed \(KILL\) `, `^Result: +killed \(KILL\)$`)
		metrics := []string{`^runlock_last_run_exit_status\{.*\} 137$`, `^runlock_last_run_duration_seconds\{.*\} (0\.[1-9]|[1-9])`}
		s.shows([]string{"--prometheus"}, metrics...)
		s.hold(bed.Simple)
		s.shows([]string{"--prometheus"}, metrics...)
	})
}

func TestStatusSaysThatAHolderHasMissedItsHeartbeats(t *testing.T) {
	conform(t, func(s *site) {
		holder, _ := s.hold(bed.Simple, "--lease", "15s", "--on-lost", "continue")
		if l := s.status().Lock("running"); l.Silent != 0 {
			s.Errorf("a new holder has been silent for %v s", l.Silent)
		}
		if slices.Contains(s.abilities, contract.Expiry) {
			holder.Signal(syscall.SIGSTOP)
			bed.Await(s, "the silence to show", func() bool { return s.status().Lock("running").Silent > 0 })
			s.shows(nil, `missed its heartbeats for \d`)
			holder.Signal(syscall.SIGCONT)
			bed.Await(s, "the silence to end", func() bool { return s.status().Lock("running").Silent == 0 })
		}
	})
}

func TestJobCanDrainTheOthers(t *testing.T) {
	conform(t, func(s *site) {
		s.run(slices.Concat([]string{s.binary}, s.backend(), []string{"--pause", "1h", "--all", "-w", "forever"})...).Silent(0)
	})
}

func TestRegisterNeedsTheRightsOfARun(t *testing.T) {
	t.Parallel()
	account := bed.SharedServer(t).Account(t, "")
	db := account.StateDB(t)
	bed.Run(t, "--register", "--mysql", account.URL(), "-n", "job", "true").Printed(`checked "job", whose lock stores nothing` + "\n")
	bed.Run(t, "--register", "--mysql", account.URL(), "--expect-every", "1h", "true").Complained(125, "--state-db")
	onMySQL := []string{"--register", "--mysql", account.URL(), "--state-db", db, "true"}
	bed.Run(t, onMySQL...).Exited(0)
	account.Exec(t, "REVOKE UPDATE ON "+db+".runlock_lease FROM "+account.User)
	bed.Run(t, onMySQL...).Complained(125, "GRANT")

	role := bed.SharedPostgres(t).Role(t)
	for _, table := range []string{"runlock_lease", "runlock_state"} {
		bed.Run(t, "--register", "--postgres", role.URL(), "true").Exited(0)
		role.Exec(t, "REVOKE UPDATE ON "+role.User+"."+table+" FROM "+role.User)
		bed.Run(t, "--register", "--postgres", role.URL(), "true").Complained(125, "GRANT")
		role.Exec(t, "GRANT UPDATE ON "+role.User+"."+table+" TO "+role.User)
	}
}

func TestRegisterNeedsADirectoryThatItCanWrite(t *testing.T) {
	onFileBackends(t, func(_ *testing.T, run userScript) {
		run(`www --register -n job true`).Complained(125, "permission denied")
	})
}
