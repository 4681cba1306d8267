package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"runlock/cmd/text"
	"runlock/guard"
)

// maintenanceFlags turn runlock into a command that acts on a lock. They are flags because the list
// of subcommands never grows.
type maintenanceFlags struct {
	pause               setting[time.Duration]
	reason, host        setting[string]
	resume, forget, all bool
}

func (f *maintenanceFlags) define(flags *pflag.FlagSet) {
	f.pause.define(flags, "pause", "", "D", parsePositive, "start no new runs of LOCK for D")
	f.reason.define(flags, "reason", "", "TEXT", anyText, "...and say why")
	flags.BoolVar(&f.resume, "resume", false, "end the pause of LOCK")
	flags.BoolVar(&f.all, "all", false, "pause or resume every lock")
	f.host.define(flags, "host", "", "HOST", anyText, "pause or resume on one host only")
	refuseSecondValue(&f.host)
	flags.BoolVar(&f.forget, "forget", false, "remove all that is stored for a free LOCK")
}

func (f *maintenanceFlags) chosen() bool { return f.pause.given || f.resume || f.forget }

func (f *maintenanceFlags) check(named bool) error {
	oneWholeLock := named && !f.all && !f.host.given
	switch {
	case moreThanOne(f.pause.given, f.resume, f.forget):
		return errors.New("--pause, --resume and --forget exclude each other; keep one")
	case f.reason.given && !f.pause.given:
		return errors.New("--reason belongs to --pause; drop it")
	case f.forget && !oneWholeLock:
		return errors.New("--forget takes one lock, and no --all or --host; write runlock --forget NAME")
	case named == f.all:
		return errors.New("name one lock, or give --all; see runlock status for the names")
	}
	return nil
}

// maintain reads the command line again, since here flags may follow the lock's name, and those of
// a job are mistakes.
func maintain(args []string, stderr *console) error {
	var f maintenanceFlags
	var lock lockFlags
	flags := pflag.NewFlagSet("runlock", pflag.ContinueOnError)
	f.define(flags)
	lock.define(flags)
	quiet := flags.BoolP("quiet", "q", false, "")
	verbose := flags.BoolP("verbose", "v", false, "")
	if err := flags.Parse(args); err != nil {
		return fmt.Errorf("with --pause, --resume or --forget: %w", explainFlagError(err))
	}
	name, named, err := lock.target(flags)
	if err := cmp.Or(err, f.check(named)); err != nil {
		return err
	}
	backend, err := lock.backend.open()
	if err != nil {
		return err
	}
	defer func() { _ = backend.Close() }()
	if f.forget {
		return guard.Forget(context.Background(), backend, name)
	}
	pauses, err := guard.SetPause(context.Background(), backend, guard.PauseRequest{
		Name:   name,
		Host:   f.host.value,
		For:    f.pause.value,
		Reason: f.reason.value,
	})
	for _, p := range pauses {
		applies := !f.host.given || p.Covers(f.host.value)
		if f.resume && applies && !*quiet {
			stderr.say("another pause remains: %s", text.Pause(p))
		} else if stderr.wantsNotices(*verbose, *quiet) {
			stderr.say("in %s: %s", backend.Where(), text.Pause(p))
		}
	}
	pausedOneHost := err == nil && f.pause.given && f.host.value != ""
	if pausedOneHost && !*quiet {
		warnOfUnknownHost(context.Background(), backend, name, f.host.value, stderr)
	}
	return err
}
