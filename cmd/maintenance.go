package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"runlock/backends"
	"runlock/backends/flock"
	"runlock/cmd/text"
	"runlock/guard"
	"runlock/guard/notes"
)

// maintenanceFlags turn runlock into a command that acts on a lock. They are flags because the list
// of subcommands never grows.
type maintenanceFlags struct {
	pause                         setting[time.Duration]
	reason, host                  setting[string]
	resume, forget, all, allUsers bool
}

func (f *maintenanceFlags) define(flags *pflag.FlagSet) {
	f.pause.define(flags, "pause", "", "D", parsePositive, "start no new runs of LOCK for D")
	f.reason.define(flags, "reason", "", "TEXT", anyText, "...and say why")
	flags.BoolVar(&f.resume, "resume", false, "end the pause of LOCK")
	flags.BoolVar(&f.all, "all", false, "pause or resume every lock")
	flags.BoolVar(&f.allUsers, "all-users", false, "as root, pause or resume every user's locks")
	f.host.define(flags, "host", "", "HOST", anyText, "pause or resume on one host only")
	refuseSecondValue(&f.host)
	flags.BoolVar(&f.forget, "forget", false, "remove all that is stored for a free LOCK")
}

func (f *maintenanceFlags) chosen() bool { return f.pause.given || f.resume || f.forget }

func (f *maintenanceFlags) check(named bool) error {
	oneWholeLock := named && !f.all && !f.allUsers && !f.host.given
	switch {
	case moreThanOne(f.pause.given, f.resume, f.forget):
		return errors.New("--pause, --resume and --forget exclude each other; keep one")
	case f.reason.given && !f.pause.given:
		return errors.New("--reason belongs to --pause; drop it")
	case f.forget && !oneWholeLock:
		return errors.New("--forget takes one lock, and no --all, --all-users or --host; write runlock --forget NAME")
	case named && f.all, !named && !f.all && !f.allUsers:
		return errors.New("name one lock, or give --all; see runlock status for the names")
	}
	return nil
}

// A maintenance is one use of --pause, --resume or --forget.
type maintenance struct {
	maintenanceFlags
	lock           lockFlags
	wait           setting[time.Duration]
	quiet, verbose bool

	name   string // empty for every lock
	stderr *console
}

// maintain reads the command line again, since here flags may follow the lock's name, and those of
// a job are mistakes.
func maintain(args []string, stderr *console) (status int, err error) {
	m := maintenance{stderr: stderr}
	if err := m.parse(args); err != nil {
		return 0, err
	}
	places, err := m.open()
	if err != nil {
		return 0, err
	}
	for _, backend := range places {
		defer func() { _ = backend.Close() }()
	}
	ctx := context.Background()
	if m.forget {
		return 0, guard.Forget(ctx, places[0], m.name)
	}
	begun := time.Now()
	places, err = m.setPauses(ctx, places)
	if err != nil || !m.pause.given {
		return 0, err
	}
	if !m.quiet {
		m.warnOfWhatIsNotCovered(ctx, places)
	}
	if m.wait.value == 0 {
		return 0, nil
	}
	return m.drain(ctx, places, begun)
}

func (m *maintenance) parse(args []string) error {
	flags := pflag.NewFlagSet("runlock", pflag.ContinueOnError)
	m.define(flags)
	m.lock.define(flags)
	m.wait.define(flags, "wait", "w", "D", parseWait, "")
	flags.BoolVarP(&m.quiet, "quiet", "q", false, "")
	flags.BoolVarP(&m.verbose, "verbose", "v", false, "")
	if err := flags.Parse(args); err != nil {
		return fmt.Errorf("with --pause, --resume or --forget: %w", explainFlagError(err))
	}
	if m.wait.given && !m.pause.given {
		return errors.New("-w waits for the jobs that --pause covers; drop it")
	}
	name, named, err := m.lock.target(flags)
	m.name = name
	return cmp.Or(err, m.check(named))
}

// open returns one backend, or with --all-users that of each user.
func (m *maintenance) open() (places []backends.Backend, _ error) {
	if !m.allUsers {
		backend, err := m.lock.backend.open()
		return []backends.Backend{backend}, err
	}
	if err := m.lock.backend.checkAllUsers(m.name); err != nil {
		return nil, err
	}
	places = append(places, flock.New("", 0)) // root's may not exist yet
	for _, dir := range slices.Sorted(maps.Values(flock.DefaultDirs())) {
		if dir != flock.DefaultDir() {
			places = append(places, flock.New(dir, 0))
		}
	}
	return places, nil
}

// setPauses returns the places that have the lock. A fault in one keeps no other from being paused.
func (m *maintenance) setPauses(ctx context.Context, places []backends.Backend) (done []backends.Backend, firstErr error) {
	for _, backend := range places {
		req := guard.PauseRequest{Name: m.name, Host: m.host.value, For: m.pause.value, Reason: m.reason.value}
		pauses, err := guard.SetPause(ctx, backend, req)
		if _, neverSeen := errors.AsType[*guard.NeverSeenError](err); neverSeen && m.allUsers {
			continue
		}
		firstErr = cmp.Or(firstErr, err)
		done = append(done, backend)
		m.tellPauses(backend, pauses)
	}
	if len(done) == 0 {
		return nil, &guard.NeverSeenError{Name: m.name, Where: allUsersPlace}
	}
	return done, firstErr
}

func (m *maintenance) tellPauses(backend backends.Backend, pauses []notes.Pause) {
	for _, p := range pauses {
		applies := !m.host.given || p.Covers(m.host.value)
		if m.resume && applies && !m.quiet {
			m.stderr.say("another pause remains: %s", text.Pause(p))
		} else if m.stderr.wantsNotices(m.verbose, m.quiet) {
			m.stderr.say("in %s: %s", backend.Where(), text.Pause(p))
		}
	}
}
