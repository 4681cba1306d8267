package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"runlock/backends"
	"runlock/cmd/text"
	"runlock/guard"
	"runlock/internal/duration"
	"runlock/internal/zone"
)

const (
	defaultGrace = 10 * time.Second
	mostWaiting  = 10000
)

// lockFlags say which lock is meant, and on which backend.
type lockFlags struct {
	name, line setting[string]
	backend    backendFlags
}

func (f *lockFlags) define(flags *pflag.FlagSet) {
	f.name.define(flags, "name", "n", "NAME", anyText, "name of the lock, or /path/to/file.lock")
	f.line.define(flags, "command", "c", "LINE", anyText, "a shell line, in place of COMMAND")
	refuseSecondValue(&f.name, &f.line)
	f.backend.define(flags)
}

// lockName takes the command that was given in words, if any.
func (f *lockFlags) lockName(argv []string) string {
	switch {
	case f.name.given:
		return f.name.value
	case f.line.given:
		// Not the real shell: cron's and a login's differ, and must agree on the lock.
		return guard.DeriveName([]string{"sh", "-c", f.line.value})
	}
	return guard.DeriveName(argv)
}

// addTo is for the subcommands, which act on a lock without running a job.
func (f *lockFlags) addTo(c *cobra.Command) {
	c.Flags().SortFlags = false
	f.define(c.Flags())
	c.ValidArgsFunction = f.completeLock
	registerFlagCompletions(c)
}

// target returns the name of the lock that the command line means, and whether it means one at all.
func (f *lockFlags) target(flags *pflag.FlagSet) (name string, given bool, err error) {
	args := flags.Args()
	names, argv := args, []string(nil)
	if dash := flags.ArgsLenAtDash(); dash >= 0 {
		names, argv = args[:dash], args[dash:]
	}
	// -n may come with a command, so that a crontab line can be pasted whole.
	byCommand := len(argv) > 0 || f.line.given
	namedTwice := len(names) == 1 && f.name.given
	nameAndCommand := len(names) == 1 && byCommand
	twoCommands := len(argv) > 0 && f.line.given
	switch {
	case len(names) > 1, namedTwice, nameAndCommand, twoCommands:
		return "", false, errors.New("more than one lock is given; " +
			"write NAME, or -- COMMAND [ARG...] for the lock of a command")
	case len(names) == 1 && names[0] == "":
		return "", false, errors.New("the lock name is empty; is a variable unset?")
	case len(names) == 1 && isDatabaseURL(names[0]) && text.Redact(names[0]) != names[0]:
		// As a name it would be printed with its password.
		return "", false, errors.New("a database URL stands where the lock's name should; " +
			"put --mysql or --postgres before it")
	case len(names) == 1:
		return names[0], true, nil
	case f.name.given || byCommand:
		return f.lockName(argv), true, nil
	}
	return "", false, nil
}

// wrapFlags are the flags of the form that runs a job.
type wrapFlags struct {
	lockFlags

	// req has the values of the flags that need no further thought. The method request adds the rest.
	req guard.Request

	conflictStatus       setting[int]
	grace                setting[time.Duration]
	maintenance          maintenanceFlags
	expected             expectationFlags
	log                  setting[string]
	verbose, quiet       bool
	help, version        bool
	register, keepErrors bool
}

func (f *wrapFlags) define(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.SetInterspersed(false)
	f.lockFlags.define(flags)

	bind(flags, &f.req.Wait, "wait", "w", "D", parseWait, "wait up to D, or forever, for the lock")
	bind(flags, &f.req.MaxWaiting, "max-waiting", "", "N", integerIn(1, mostWaiting),
		"with -w: skip if N runs wait already")
	f.conflictStatus.define(flags, "conflict-exit-code", "E", "N", integerIn(0, 255),
		"exit with N on a skip, and print nothing")
	bind(flags, &f.req.Slots, "slots", "", "N", integerIn(1, backends.MaxSlots), "let up to N runs go at once")
	flags.BoolVar(&f.req.Replace, "replace", false, "stop the current holder, then run")

	flags.BoolVarP(&f.req.Shared, "shared", "s", false, "run beside other runs that have this flag")
	flags.Var(needsFlag{&f.req.With, false}, "with", "the job needs this lock too; can be repeated")
	flags.Var(needsFlag{&f.req.With, true}, "with-shared", "the same, and the job shares that lock")

	bind(flags, &f.req.OncePer, "once-per", "", "D", parsePeriod,
		"run once each hour, day, week, month or 6h...")
	bind(flags, &f.req.Attempts, "attempts", "", "N", integerIn(1, guard.MaxAttempts),
		"with --once-per: try up to N times for a success")
	bind(flags, &f.req.MinHold, "min-hold", "", "D", duration.Parse, "keep the lock until D after the job started")

	bind(flags, &f.req.MaxTime, "max-time", "", "D", parsePositive, "stop the job after D")
	f.grace.define(flags, "grace", "", "D", duration.Parse, "time between TERM and KILL (default 10s)")
	bind(flags, &f.req.ContinueOnLoss, "on-lost", "", "WHAT", parseOnLost,
		"if the lock is lost: stop (default) or continue")
	flags.BoolVar(&f.req.HoldForChildren, "hold-for-children", false, "the job lasts until its last child is gone")

	f.maintenance.define(flags)
	flags.BoolVar(&f.req.IgnorePause, "ignore-pause", false, "run although the lock is paused")

	f.expected.define(flags, "fail loudly behind a holder older than D")
	flags.BoolVar(&f.register, "register", false, "run nothing; check the line, store what it expects")
	flags.BoolVar(&f.keepErrors, "keep-errors", false, "store the end of stderr if the job fails")
	bind(flags, &f.req.Label, "label", "", "TEXT", anyText, "describe this run, as with a CI job's address")
	f.log.define(flags, "log", "", "FILE", anyText, "append JSON events to FILE, or to syslog")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "tell each step on stderr")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "no notices or warnings, only errors")
	flags.BoolVarP(&f.help, "help", "h", false, "show this help")
	flags.BoolVar(&f.version, "version", false, "show the version")
}

// request takes the words that follow the flags.
func (f *wrapFlags) request(words []string) (req guard.Request, err error) {
	if f.verbose && f.quiet {
		return req, errors.New("-v and -q contradict each other; keep one")
	}
	if m := f.maintenance; m.all || m.allUsers || m.host.given || m.reason.given {
		return req, errors.New("--all, --all-users, --host and --reason belong to --pause; add that, or drop them")
	}
	if err := checkSyslog(); err != nil && f.logTarget() == "syslog" {
		return req, err
	}
	argv, err := f.command(words)
	if err != nil {
		return req, err
	}
	if f.req.OncePer != 0 || f.logTarget() != "" {
		// Only --once-per cannot do without the zone. The log makes do with UTC.
		time.Local, err = zone.FromTZ() // safe while no other goroutine has started
		if err != nil && f.req.OncePer != 0 {
			return req, err
		}
	}
	if name := cronZone(); name != "" && f.req.OncePer != 0 { // or a daily line could fire twice in one window
		if time.Local, err = loadCronZone(name); err != nil {
			return req, err
		}
	}
	expectAt, err := f.expected.schedule()
	if err != nil {
		return req, err
	}
	req = f.req
	req.Name = f.lockName(argv)
	req.Argv = argv
	req.Slots = cmp.Or(req.Slots, 1)
	req.Dir = f.workDir(argv)
	req.OverwritesStdout = overwritesStdout()
	req.WaitEndsWithParent = inCI()
	req.AlertAfter = f.expected.alertAfter.value
	req.ExpectEvery = f.expected.every.value
	req.ExpectAt = expectAt
	req.Grace = f.grace.or(defaultGrace)
	if f.keepErrors {
		req.KeepErrors = os.Stderr
	}
	req.GraceAfterSignal = f.grace.given
	// As in "runlock -n job status", which must not record a failure of that job.
	req.FindFirst = slices.Contains(subcommands, argv[0]) || notSubcommands[argv[0]] != ""
	// As in "runlock stauts", which must not become a job that has failed.
	req.FindFirstIfNew = !f.name.given
	req.ExitStatus = func(o guard.Outcome) int { return endingOf(o, f.conflictStatus).status }
	return req, nil
}

func (f *wrapFlags) logTarget() string { return f.log.or(os.Getenv("RUNLOCK_LOG")) }

func (f *wrapFlags) command(words []string) ([]string, error) {
	switch {
	case f.line.given && len(words) > 0:
		return nil, errors.New("-c takes the whole line as one argument, and more follow; " +
			"quote it: -c 'SHELL LINE'")
	case f.line.given:
		return shellCommand(f.line.value), nil
	case len(words) == 0 && f.name.given:
		return nil, fmt.Errorf("no command follows the lock name %q; write runlock -n NAME COMMAND",
			text.Redact(f.name.value))
	case len(words) == 0:
		return nil, errors.New("no command given; see runlock --help")
	case strings.Contains(words[0], "password="), f.backend.postgres.given && isKeyAndValue(words[0]):
		return nil, errors.New("KEY=VALUE stands where the command should; " +
			"put the whole source of --postgres in one pair of quotes, or use env to set a variable")
	case isDatabaseURL(words[0]):
		// As a command it would end up, with its password, in a file name and a record.
		return nil, errors.New("a database URL stands where the command should; put --mysql or --postgres before it")
	}
	return words, nil
}

func isKeyAndValue(word string) bool {
	key, _, hasValue := strings.Cut(word, "=")
	return hasValue && !strings.Contains(key, "/")
}

func isDatabaseURL(word string) bool {
	scheme, _, isURL := strings.Cut(strings.TrimPrefix(word, "jdbc:"), "://")
	startsScheme := func(start string) bool { return strings.HasPrefix(scheme, start) }
	return isURL && slices.ContainsFunc([]string{"mysql", "mariadb", "postg", "pgsql"}, startsScheme)
}

// foreignFlags belong to status, or mean something else to flock(1) or to the runlock of Debian's
// cronutils. They stay unassigned.
var foreignFlags = map[string]string{
	"f":       "for a lock file use -n /path/FILE",
	"t":       "use -w to wait for the lock, or --max-time to limit the job",
	"timeout": "use -w to wait for the lock, or --max-time to limit the job",
	"check":   "write runlock status --check",
	"history": "write runlock status --history",
	"d":       "use -v to see each step, or --dir for the lock directory",
}

// explainFlagError rewords pflag's errors, which quote arguments that may hold a password.
func explainFlagError(err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		name, dashes := unknown.GetSpecifiedName(), "--"
		if unknown.GetSpecifiedShortnames() != "" {
			dashes = "-"
		}
		// Whatever follows the flag's name may be a value that lost its space.
		shown, _, _ := strings.Cut(name, ":")
		return fmt.Errorf("unknown flag %q; %s", dashes+shown, cmp.Or(foreignFlags[name], "see runlock --help"))
	}
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return fmt.Errorf("--%s needs a value; give it %s", missing.GetFlag().Name, missing.GetFlag().Value.Type())
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if invalid.GetFlag().Value.Type() == "bool" {
			return fmt.Errorf("--%s takes no value; remove it", invalid.GetFlag().Name)
		}
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	return errors.New("a flag is malformed; see runlock --help")
}
