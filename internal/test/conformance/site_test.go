//go:build linux || windows

package conformance

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"runlock/backends"
	"runlock/internal/test/bed"
	"runlock/internal/test/contract"
)

func TestMain(m *testing.M) { bed.Main(m) }

// A site is a fresh place for locks, and one name in it. Commands take turns among its hosts.
type site struct {
	*testing.T
	name   string
	hosts  [][]string // the backend flags of each
	turn   *atomic.Int64
	binary string // the runlock that they run
	// abilities are those that the backend is meant to have.
	abilities []contract.Ability
	// newBackend returns the backend of a host with these flags.
	newBackend func(flags []string, lease time.Duration) backends.Backend
	// The record of name, which has run before, is changed behind runlock's back by these.
	damageRecord, deleteRecord, ageFormat func()
	// breakLock takes the lock, with its lease, away from its holder, as an administrator might.
	breakLock func()
	// endLeases ends all stored leases, if there are any.
	endLeases func()
	// endSession has the server, if there is one, end the session that holds a name.
	endSession func(name string)
	// connections counts those to the server, if there is one.
	connections func() int
	// backUp copies the record, and with it any lease, as a backup does.
	backUp func() (restore func())
	// rawRecord returns what is stored, for comparing only.
	rawRecord func() string
}

// conform runs a test on every backend, alongside other tests.
func conform(t *testing.T, test func(*site)) {
	t.Parallel()
	conformAlone(t, func(s *site) {
		s.Parallel()
		test(s)
	})
}

// conformAlone is for tests that keep the machine busy.
func conformAlone(t *testing.T, test func(*site)) {
	for _, backend := range allBackends {
		t.Run(backend.name, func(t *testing.T) { test(newSite(t, backend.setUp)) })
	}
}

func newSite(t *testing.T, setUp func(*site)) *site {
	s := &site{T: t, name: bed.Unique("job"), turn: new(atomic.Int64), binary: bed.Binary(t)}
	setUp(s)
	return s
}

// backend returns the flags of the next host.
func (s *site) backend() []string {
	return append([]string{"--lease", lease}, s.hosts[int(s.turn.Add(1))%len(s.hosts)]...)
}

// args puts the next host's flags and the site's name first.
func (s *site) args(rest ...string) []string {
	return slices.Concat(s.backend(), []string{"-n", s.name}, rest)
}

// with returns the same site, for another runlock.
func (s *site) with(binary string) *site {
	other := *s
	other.binary = binary
	return &other
}

// launch starts runlock with no arguments but the given ones.
func (s *site) launch(args ...string) *bed.Process {
	return bed.Launch(s, bed.Command(append([]string{s.binary}, args...)...))
}

func (s *site) start(args ...string) *bed.Process { return s.launch(s.args(args...)...) }

func (s *site) run(args ...string) bed.Result {
	s.Helper()
	return s.start(args...).Wait()
}

// hold returns once a run with the given flags is running the script.
func (s *site) hold(script string, flags ...string) (*bed.Process, *bed.Job) {
	s.Helper()
	return bed.HoldWith(s, script, append([]string{s.binary}, s.args(flags...)...)...)
}

// queue returns once a run with the given arguments is waiting for the lock.
func (s *site) queue(args ...string) *bed.Process {
	s.Helper()
	waiter := s.start(append([]string{"-v", "-w", "forever"}, args...)...)
	waiter.AwaitStderr("waiting for lock")
	return waiter
}

func (s *site) subcommand(name string, args ...string) bed.Result {
	s.Helper()
	return s.launch(slices.Concat([]string{name}, s.backend(), args)...).Wait()
}

func (s *site) status() bed.Result {
	s.Helper()
	return s.subcommand("status", "--json", s.name)
}

// open returns a host's backend, in this process.
func (s *site) open(host int, lease time.Duration) backends.Backend {
	return s.newBackend(s.hosts[host%len(s.hosts)], lease)
}

// note returns one of the name's notes.
func (s *site) note(kind backends.NoteKind) string {
	backend := s.open(0, time.Minute)
	defer func() { _ = backend.Close() }()
	state, err := backend.Read(s.Context(), backends.Query{Notes: []backends.NoteKey{{Name: s.name, Kind: kind}}})
	bed.Must(s, err)
	return string(state.Notes[0].Text)
}

// setNote overwrites one of the name's notes.
func (s *site) setNote(kind backends.NoteKind, text string) {
	backend := s.open(0, time.Minute)
	defer func() { _ = backend.Close() }()
	bed.Must(s, backend.Amend(s.Context(), backends.Amendment{Key: backends.NoteKey{Name: s.name, Kind: kind}, Change: func([]byte) ([]byte, error) { return []byte(text), nil }}))
}

// race starts n runs together, and returns how many printed "ran". The others must skip silently.
func (s *site) race(n int, start func(i int) *bed.Process) (ran int) {
	s.Helper()
	var runs []*bed.Process
	for i := range n {
		runs = append(runs, start(i))
	}
	for _, run := range runs {
		if result := run.Wait(); result.Stdout != "" {
			result.Printed("ran\n")
			ran++
		} else {
			result.Silent(0)
		}
	}
	return ran
}
