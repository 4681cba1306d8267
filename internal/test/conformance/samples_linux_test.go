package conformance

import (
	"encoding/json"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

// samples has a directory for each release, and in that one for each of its backends: all that the
// release stored in [store.fill], and what its own status then printed.
const samples = "testdata/releases"

// ownFile is a lock file of the user's own.
const ownFile = "/srv/app/own.lock"

// A store is the place of one sample. Runs see dir as /srv, so no path of this machine is stored.
type store struct {
	*testing.T
	dir, binary string
	host        string
	flags       []string
	// load and dump move the rows of a database from and to SQL. They are nil for files.
	load func(statements string)
	dump func() string
}

var stores = map[string]func(*store){
	"flock":    func(s *store) { s.flags = []string{"--dir", "/srv/locks"} },
	"mkdir":    func(s *store) { s.flags = []string{"--shared-dir", "/srv/locks"} },
	"mysql":    (*store).onServer,
	"postgres": (*store).onPostgres,
}

func newStore(t *testing.T, backend, binary, host string) *store {
	bed.NeedNamespaces(t)
	s := &store{T: t, dir: bed.Dir(t), binary: binary, host: host}
	for _, name := range []string{"/app", "/locks"} {
		bed.Must(t, os.Mkdir(s.dir+name, 0o755))
	}
	stores[backend](s)
	return s
}

func (s *store) onServer() {
	account := bed.NewServer(s).Account(s, "") // the samples have the same names, and a named lock covers a whole server
	db := account.StateDB(s)
	s.flags = []string{"--mysql", account.URL(), "--state-db", db}
	s.load = func(statements string) {
		for statement := range strings.SplitSeq(strings.TrimSuffix(statements, ";\n"), ";\n") {
			account.Exec(s, strings.Replace(statement, "`runlock_", db+".`runlock_", 1))
		}
		if !account.MariaDB && strings.Contains(statements, "runlock_note") { // the samples are from MariaDB
			account.Exec(s, strings.Replace(stepAfterMoveToMySQL(s), "runlock.", db+".", 1))
		}
	}
	s.dump = func() string { return dumpMySQL(s, account.Server, db) }
}

func stepAfterMoveToMySQL(t testing.TB) string {
	step := regexp.MustCompile(`(?m)^UPDATE .*runlock_note .*;$`).FindString(bed.Read("../../../docs/formats.md"))
	if step == "" {
		t.Fatal("Formats has no step for tables that move from MariaDB to MySQL")
	}
	return step
}

func (s *store) onPostgres() {
	role := bed.SharedPostgres(s).Role(s)
	s.flags = []string{"--postgres", role.URL()}
	s.load = func(statements string) { role.Exec(s, "SET ROLE "+role.User+"; "+statements) }
	s.dump = func() string { return dumpPostgres(s, role) }
}

// loadFiles takes the content for each path. A path that ends in a slash is a directory, which git could not keep empty.
func (s *store) loadFiles(text string) {
	var files map[string]string
	bed.Must(s, json.Unmarshal([]byte(text), &files))
	for name, content := range files {
		dir, file := path.Split(name)
		bed.Must(s, os.MkdirAll(s.dir+"/"+dir, 0o755))
		if file != "" {
			bed.Write(s, s.dir+"/"+name, content)
		}
	}
}

// line returns the command line of a runlock on the store's host.
func (s *store) line(args ...string) []string {
	const enter = `hostname "$0" && mount --bind "$1" /srv && cd /srv/app && shift && TZ=UTC exec "$@"`
	return slices.Concat([]string{"unshare", "--uts", "--mount", "sh", "-c", enter, s.host, s.dir, s.binary}, args)
}

func (s *store) start(args ...string) *bed.Process {
	return bed.Launch(s, bed.Command(s.line(slices.Concat(s.flags, args)...)...))
}

func (s *store) run(args ...string) bed.Result {
	s.Helper()
	return s.start(args...).Wait()
}

func (s *store) status(args ...string) bed.Result {
	s.Helper()
	return bed.Launch(s, bed.Command(s.line(slices.Concat([]string{"status", "--json"}, s.flags, args)...)...)).Wait()
}

func TestOpensWhatEachReleaseStored(t *testing.T) {
	t.Parallel()
	if *sampled != "" {
		writeSamples(t, *sampled)
	} else if !bed.Exists(samples + "/" + bed.LastRelease.Version) {
		t.Errorf("the last release has no samples; write them with -sample=%s", bed.LastRelease.Commit)
	}
	releases, err := os.ReadDir(samples)
	bed.Must(t, err)
	for _, release := range releases {
		backends, err := os.ReadDir(samples + "/" + release.Name())
		bed.Must(t, err)
		for _, backend := range backends {
			name := release.Name() + "/" + backend.Name()
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				newStore(t, backend.Name(), bed.Binary(t), "db2").open(samples + "/" + name)
			})
		}
	}
}

// open requires that this runlock shows what the release did, and carries on where that left off.
func (s *store) open(sample string) {
	if s.load != nil {
		s.load(bed.Read(sample + "/tables.sql"))
	} else {
		s.loadFiles(bed.Read(sample + "/files.json"))
	}
	s.status().PrintedAtLeast(bed.Read(sample + "/status.json"))
	if history := bed.Read(sample + "/history.json"); history != "" {
		s.status("--history").PrintedAtLeast(history)
	}
	for _, l := range s.status().Locks() {
		if carryOn := afterSample[l.Name]; carryOn != nil && l.Slot == 1 {
			carryOn(s, l)
		}
	}
	if bed.Exists(s.dir + "/app/own.lock") { // a run lists it, if the release has not
		s.run("-n", ownFile, "false").Silent(1)
		if !slices.ContainsFunc(s.status().Locks(), func(l bed.Lock) bool { return l.Name == ownFile && l.Verdict == "CRITICAL" }) {
			s.Errorf("status does not list %s as late", ownFile)
		}
	}
	for _, l := range s.status().Locks() {
		if l.Slot == 1 && l.Name != "held" {
			s.runsOnceMore(l)
		}
	}
}

// runsOnceMore also requires that the run is counted on top of the release's.
func (s *store) runsOnceMore(l bed.Lock) {
	s.run("-n", l.Name, "--ignore-pause", "echo", "ran").Printed("ran\n")
	if got := s.status(l.Name).Locks()[0]; got.Runs != l.Runs+1 || got.Skips != l.Skips || got.Host != s.host {
		s.Errorf("after a run, status shows %+v, and before it %+v", got, l)
	}
}

// afterSample has what must hold for each lock of [store.fill].
var afterSample = map[string]func(*store, bed.Lock){
	"daily": func(s *store, l bed.Lock) {
		s.run("-n", l.Name, "--once-per", century, "-E", "9", "true").Silent(9)
		s.run("-n", l.Name, "--once-per", century, "--attempts", "3", "-E", "9", "true").Silent(9)
	},
	"retried": func(s *store, l bed.Lock) {
		s.run("-n", l.Name, "--once-per", century, "--attempts", "3", "false").Silent(1)
		s.run("-n", l.Name, "--once-per", century, "--attempts", "3", "-E", "9", "true").Silent(9)
	},
	"paused": func(s *store, l bed.Lock) {
		s.run("-n", l.Name, "-E", "9", "true").Silent(9)
		s.run("-n", l.Name, "--resume").Complained(0, "another pause remains", "on drained")
		s.run("-n", l.Name, "echo", "ran").Printed("ran\n")

		drained := *s
		drained.host = "drained"
		drained.run("-n", l.Name, "-E", "9", "true").Silent(9)
	},
	"replaced": func(s *store, l bed.Lock) {
		holder, _ := bed.HoldWith(s, bed.Simple, s.line(slices.Concat(s.flags, []string{"-n", l.Name})...)...)
		s.run("-n", l.Name, "--replace", "echo", "ran").Printed("ran\n")
		holder.Wait().Complained(123, "--replace")
	},
	// Its lease or its place in the queue has not ended.
	"held": func(s *store, l bed.Lock) {
		if l.Held || len(l.Waiting) > 0 {
			s.run("-n", l.Name, "-w", "0.1", "-E", "9", "true").Exited(9)
		}
	},
}
