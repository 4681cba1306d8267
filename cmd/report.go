package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"runlock/guard"
)

// A reporter tells on stderr what a run does. Failures and stopped jobs always get their line.
// Notices are for a person at a terminal, since under cron any output is a mail.
type reporter struct {
	*console
	req     guard.Request
	verbose bool
	notices bool
	quiet   bool
	// silentSkip is set by -E, whose user has the exit status tell a skip.
	silentSkip bool
	unrecorded sync.Once
}

func newReporter(stderr *console, f *wrapFlags, req guard.Request) *reporter {
	return &reporter{
		console: stderr, req: req, verbose: f.verbose, quiet: f.quiet,
		notices:    f.verbose || (!f.quiet && stderr.isTerminal()),
		silentSkip: f.conflictStatus.given && !f.verbose,
	}
}

func (r *reporter) sayIf(wanted bool, format string, args ...any) {
	if wanted {
		r.say(format, args...)
	}
}

func (r *reporter) step(e guard.Event) {
	name := r.req.Name
	switch e.Step {
	case guard.Waiting:
		r.sayIf(r.notices, "waiting for lock %q, %s", name, heldBy(e.Holders))
	case guard.Replacing:
		r.sayIf(r.notices, "taking over lock %q, %s", name, heldBy(e.Holders))
	case guard.Stopping:
		r.say("stopping the job of %q: %s", name, r.why(e.Reason))
	case guard.Lost:
		r.say("lost lock %q: %v%s", name, e.Err, r.afterLoss(e))
	case guard.Unkillable:
		r.say("part of the job of %q outlasts KILL; keeping the lock until it is gone", name)
	case guard.Unrecorded:
		wanted := r.verbose || (r.notices && !errors.Is(e.Err, guard.ErrNoStore)) || (!r.quiet && errors.Is(e.Err, guard.ErrNewerRecord))
		r.unrecorded.Do(func() { r.sayIf(wanted, "this run of %q is not recorded: %v", name, e.Err) })
	default:
		if r.verbose {
			r.say("%s", r.detail(e))
		}
	}
}

// detail words the steps that only -v tells.
func (r *reporter) detail(e guard.Event) string {
	lock := fmt.Sprintf("lock %q", r.req.Name)
	if r.req.Slots > 1 {
		lock = fmt.Sprintf("slot %d of %s", e.Slot, lock)
	}
	switch e.Step {
	case guard.Locked:
		return "took " + lock
	case guard.Started:
		return fmt.Sprintf("started %q as pid %d", redact(r.req.Argv[0]), e.PID)
	case guard.Forwarded:
		return "passed " + unix.SignalName(e.Signal) + " on to the job"
	case guard.Killing:
		return "the grace period is over; killing the job"
	case guard.Retaken:
		return fmt.Sprintf("took %s again: %v", lock, e.Err)
	case guard.Holding:
		return fmt.Sprintf("keeping %s for --min-hold %s", lock, span(r.req.MinHold))
	}
	if e.Err != nil {
		return fmt.Sprintf("could not release %s, which will free itself: %v", lock, e.Err)
	}
	return "released " + lock
}

func (r *reporter) why(reason guard.StopReason) string {
	switch reason {
	case guard.ByMaxTime:
		return "it has reached --max-time " + span(r.req.MaxTime)
	case guard.ByReplace:
		return "a run with --replace is taking over"
	}
	return "runlock stop asked for it"
}

func (r *reporter) afterLoss(e guard.Event) string {
	switch {
	case e.Reason == guard.ByLoss:
		return "; stopping the job"
	case r.req.ContinueOnLoss:
		return "; going on without it"
	}
	return ""
}

func (r *reporter) outcome(o guard.Outcome) {
	name := r.req.Name
	switch o.Result {
	case guard.Failed:
		r.say("%v", explain(o.Err))
	case guard.CannotRun, guard.NotFound:
		program := r.req.Argv[0]
		r.say("cannot run %q: %v; %s", redact(program), o.Err, commandHint(program, o.Result))
	case guard.Busy:
		r.sayIf(r.notices && !r.silentSkip, "skipped: lock %q is %s", name, heldBy(o.Holders))
	case guard.AlreadyRan:
		r.sayIf(r.notices && !r.silentSkip, "skipped: %q already ran in this window of --once-per %s", name, span(r.req.OncePer))
	case guard.WaitedOut:
		r.sayIf(!r.silentSkip, "gave up after waiting %s: lock %q is still %s; the job did not run", span(r.req.Wait), name, heldBy(o.Holders))
	case guard.Overdue:
		r.say("skipped: lock %q is %s, longer than --alert-after %s; if that run hangs, use runlock stop",
			name, heldBy(o.Holders), span(r.req.AlertAfter))
	case guard.Interrupted:
		r.sayIf(r.verbose, "got %s before the job started", unix.SignalName(o.Signal))
	case guard.Ran:
		how := fmt.Sprint("exited with ", o.Code)
		if o.Signal != 0 {
			how = "died of " + unix.SignalName(o.Signal)
		}
		r.sayIf(r.verbose, "the job %s after %s", how, span(o.Elapsed))
	}
}

// shellWords are what people type that only a shell can run.
var shellWords = []string{
	".", ":", "!", "{", "[[", "alias", "case", "cd", "command", "eval", "exec", "exit", "export", "for", "if",
	"read", "set", "source", "trap", "ulimit", "umask", "unset", "until", "wait", "while",
}

func commandHint(program string, result guard.Result) string {
	switch {
	case strings.HasSuffix(program, ".lock"):
		return "unlike in flock(1), a lock file needs -n before it"
	case slices.Contains(shellWords, program), result == guard.NotFound && strings.ContainsAny(program, " \t\n;&|<>()$*="):
		return "for a shell line use runlock -c 'SHELL LINE'"
	case result == guard.CannotRun:
		return "check its permissions and its #! line"
	case program == "status" || program == "stop":
		return "for runlock's own " + program + ", put that word first"
	}
	return "check its name, or give its full path"
}

// explain names the holder in an error that has one.
func explain(err error) error {
	if stranger, ok := errors.AsType[*guard.StrangerError](err); ok {
		return fmt.Errorf("lock %q is held by %s, which is %w; end it by hand, or as its owner",
			stranger.Holder.Name, describeHolder(stranger.Holder), guard.ErrStranger)
	}
	return err
}
