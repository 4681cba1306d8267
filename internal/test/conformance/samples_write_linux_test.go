package conformance

import (
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

var sampled = flag.String("sample", "", "the commit of a release, which then writes its samples into "+samples)

// writeSamples has the release fill a store on each backend that it knows.
func writeSamples(t *testing.T, commit string) {
	binary := bed.Release{Commit: commit}.Binary(t)
	ask := func(question string) string {
		return bed.Launch(t, bed.Command(binary, question)).Wait().Exited(0).Stdout
	}
	version, help := strings.Fields(ask("--version"))[1], ask("--help")
	knows := func(args ...string) bool {
		return !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--") && !strings.Contains(help, arg+" ") })
	}
	for backend := range stores {
		s := newStore(t, backend, binary, "db1")
		if !knows(s.flags...) {
			continue
		}
		s.fill(knows)
		sample := samples + "/" + version + "/" + backend
		bed.Must(t, os.RemoveAll(sample))
		bed.Must(t, os.MkdirAll(sample, 0o755))
		if s.dump != nil {
			bed.Write(t, sample+"/tables.sql", s.dump())
		} else {
			bed.Write(t, sample+"/files.json", dumpFiles(t, s.dir))
		}
		s.host = "db2"
		s.awaitLapses()
		bed.Write(t, sample+"/status.json", s.status().Exited(0).Stdout)
		if knows("--forget") { // which the help names if there are histories
			bed.Write(t, sample+"/history.json", s.status("--history").Exited(0).Stdout)
		}
	}
}

// fill stores every kind of record and note whose flags the release knows.
// Each period is either over within a minute or lasts for decades, so status prints the same on any day.
func (s *store) fill(knows func(...string) bool) {
	run := func(status int, args ...string) {
		s.Helper()
		if knows(args...) {
			s.run(args...).Exited(status)
		}
	}
	hold := func(flags ...string) (*bed.Process, *bed.Job) {
		return bed.HoldWith(s, bed.Simple, s.line(slices.Concat(s.flags, flags)...)...)
	}
	kill := func(p *bed.Process) {
		p.Signal(syscall.SIGKILL)
		p.Wait()
	}

	run(0, "-n", "daily", "--once-per", century, "true")
	run(0, "-n", "Été: a/b", "true")
	run(0, "ls", "-d", ".") // a derived name
	run(0, "-n", "nightly", "true")
	run(0, "-n", "nightly", "--expect-every", "30000d", "--alert-after", "2h", "true")
	run(124, "-n", "nightly", "--max-time", "0.1", "sleep", "60")
	run(3, "-n", "nightly", "-c", "exit 3")
	run(0, "-n", "scheduled", "--expect-at", "0 3 * * *", "--expect-within", century, "--label", "ci/41", "true")
	for range 2 {
		run(1, "-n", "retried", "--once-per", century, "--attempts", "3", "false")
	}
	if s.flags[0] == "--dir" {
		run(0, "-n", ownFile, "--expect-every", "1ms", "true")
	}

	holder, _ := hold("-n", "replaced")
	run(0, "-n", "replaced", "true") // a skip
	run(0, "-n", "replaced", "--slots", "2", "true")
	run(0, "-n", "replaced", "--replace", "true")
	holder.Wait().Exited(123)

	holder, _ = hold("-n", "crashed", "--lease", "3s")
	kill(holder)

	longLease := century
	if s.flags[0] == "--mysql" { // its leases last a year at most, and the sample must outlast that
		longLease = "3s"
	}
	holder, job := hold("-n", "held", "--lease", longLease)
	if knows("--label") {
		waiter := s.start("-n", "held", "--lease", century, "--label", "ci/42", "-w", "forever", "true")
		bed.Await(s, "a place in the queue", func() bool { return len(s.status("held").Locks()[0].Waiting) == 1 })
		kill(waiter)
	}
	kill(holder)
	job.AwaitEnd()

	if knows("--pause") {
		run(0, "-n", "paused", "true")
		run(0, "-n", "paused", "--pause", "1h")
		run(0, "-n", "paused", "--resume")
		run(0, "-n", "paused", "--pause", century, "--reason", "new disk")
		run(0, "--all", "--pause", century, "--host", "drained", "-q")
	}
}

// awaitLapses returns once the short leases have ended, and the place in a queue on flock, which has a fixed term.
func (s *store) awaitLapses() {
	bed.Await(s, "leases and places to lapse", func() bool {
		held := s.status("held").Locks()[0]
		switch s.flags[0] {
		case "--dir":
			return len(held.Waiting) == 0
		case "--mysql":
			return !held.Held
		}
		return !s.status("crashed").Locks()[0].Held
	})
}

// dumpFiles is the reverse of [store.loadFiles].
func dumpFiles(t testing.TB, dir string) string {
	files := map[string]string{}
	bed.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			name += "/"
		}
		files[name] = bed.Read(dir + "/" + name)
		return nil
	}))
	text, err := json.MarshalIndent(files, "", "\t")
	bed.Must(t, err)
	return string(text) + "\n"
}

func dumpMySQL(t testing.TB, server *bed.Server, db string) string {
	text := func(query string, args ...any) (value string) {
		bed.Must(t, server.Admin.QueryRow(query, args...).Scan(&value))
		return value
	}
	var dump strings.Builder
	tables := text("SELECT GROUP_CONCAT(table_name ORDER BY 1) FROM information_schema.tables WHERE table_schema = ?", db)
	for table := range strings.SplitSeq(tables, ",") {
		var create string
		bed.Must(t, server.Admin.QueryRow("SHOW CREATE TABLE "+db+"."+table).Scan(&table, &create))
		values := text("SELECT GROUP_CONCAT('QUOTE(`', column_name, '`)' ORDER BY ordinal_position) "+
			"FROM information_schema.columns WHERE table_schema = ? AND table_name = ?", db, table)
		rows := text(`SELECT GROUP_CONCAT('(', REPLACE(CONCAT_WS(', ', ` + values + `), '\n', '\\n'), ')' SEPARATOR ',\n') FROM ` + db + "." + table)
		dump.WriteString(create + ";\nINSERT INTO `" + table + "` VALUES\n" + rows + ";\n")
	}
	return dump.String()
}

func dumpPostgres(t testing.TB, role bed.Role) string {
	cmd := exec.Command(bed.Tool(t, "pg_dump", "postgresql-client"), "--inserts", "--no-owner", "--table="+role.User+".*", role.AdminURL())
	cmd.Env = append(os.Environ(), "PGOPTIONS=-c bytea_output=escape", "PGTZ=UTC")
	dump, err := cmd.Output()
	bed.Must(t, err)
	preamble := regexp.MustCompile(`(?m)^((--|SET |SELECT |\\).*)?\n`)
	return strings.ReplaceAll(preamble.ReplaceAllString(string(dump), ""), role.User+".", "")
}
