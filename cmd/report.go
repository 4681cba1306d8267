package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"runlock/backends"
	"runlock/cmd/text"
	"runlock/guard"
	"runlock/guard/acquire"
	"runlock/guard/event"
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
	silentSkip        bool
	hasConflictStatus bool
	// hint, if set, is the cure for a line that cannot run. It may have the job's arguments, so it
	// is never logged.
	hint string

	reminder reminder
	// queueFailed is set for a waiter that has no place in the queue, and so learns of no new holder.
	queueFailed atomic.Bool

	noRecordOnce, noHistoryOnce sync.Once
	// noHistory is the first reason why the history cannot be used. It is told only once the run has
	// started its job or skipped, since a run that fails has a line of its own for the same fault.
	noHistory atomic.Pointer[error]
}

func newReporter(stderr *console, f *wrapFlags, req guard.Request) *reporter {
	return &reporter{
		console:           stderr,
		req:               req,
		verbose:           f.verbose,
		quiet:             f.quiet,
		notices:           stderr.wantsNotices(f.verbose, f.quiet),
		silentSkip:        f.conflictStatus.given && !f.verbose,
		hasConflictStatus: f.conflictStatus.given,
	}
}

func (r *reporter) sayIf(wanted bool, format string, args ...any) {
	if wanted {
		r.say(format, args...)
	}
}

func (r *reporter) sayProblemIf(wanted bool, format string, args ...any) {
	if wanted {
		r.sayProblem(format, args...)
	}
}

func (r *reporter) step(e event.Event) {
	name := cmp.Or(e.Name, r.req.Name)
	lock := fmt.Sprintf("lock %q", name)
	if r.req.Slots > 1 && name == r.req.Name {
		lock = fmt.Sprintf("slot %d of %s", e.Slot, lock)
	}
	if (backends.Key{Slot: e.Slot}).IsReader() {
		lock = "shared " + lock
	}
	switch e.Step {
	case event.Waiting:
		r.tellWait(name, func() string { return inTheWay(e.Holders, e.Ahead) })
	case event.QueueFailed:
		r.queueFailed.Store(true)
		limitIsLost := r.req.MaxWaiting > 0 && !r.quiet && !errors.Is(e.Err, backends.ErrBusy)
		r.sayProblemIf(r.verbose || limitIsLost,
			"the queue of %q cannot be kept, so this run may start out of turn: %v", name, e.Err)
	case event.Replacing:
		r.sayIf(r.notices, "taking over lock %q, %s", name, heldBy(e.Holders))
	case event.StillWaiting, event.LongOutage:
		r.sayIf(!r.quiet, "%s", stillWaiting(name, e))
	case event.Stopping:
		r.say("stopping the job of %q: %s", name, r.why(e))
	case event.Lost:
		r.say("lost lock %q: %v%s", name, e.Err, r.afterLoss(e))
	case event.StderrStillOpen:
		r.sayIf(!r.quiet, "the job of %q has left a process that may die when it next writes to stderr, since the pipe of --keep-errors closes now; "+
			"give a daemon a stderr of its own, as with 2>>FILE", name)
	case event.Unkillable:
		r.say("part of the job of %q outlasts KILL; keeping the lock until it is gone", name)
	case event.RecordFailed:
		r.warnOfNoRecord(e)
	case event.HistoryFailed:
		r.noHistory.CompareAndSwap(nil, &e.Err)
	case event.Warned:
		r.sayProblemIf(r.wantsWarning(!e.Warning.Minor), "%s", e.Warning.Text)
	case event.AwaitingResume:
		r.tellWait(name, func() string { return text.Pause(e.Pause) + withAhead(e.Ahead) })
	case event.ReplaceOrderFailed:
		r.sayProblemIf(r.verbose, "an earlier run with --replace could stop this one, "+
			"which cannot store its request: %v", e.Err)
	case event.LeaseFailed:
		r.sayProblemIf(r.verbose, "%s has no lease, so it goes with its connection: %v", lock, e.Err)
	case event.WaitingForExpiry:
		if e.Err != nil {
			r.sayIf(r.notices, "waiting for lock %q: %v", name, e.Err)
			break
		}
		r.sayIf(r.verbose || r.notices && r.req.Wait == 0, "lock %q is leased to a run that may be dead; "+
			"waiting for it to renew the lease or lose it", name)
	case event.Outage:
		r.sayIf(r.verbose, "riding out an outage: %v", e.Err)
	case event.Recovered:
		r.sayIf(r.verbose, "the outage is over, and %s was held throughout", lock)
	case event.Locked:
		r.reminder.stop()
		r.sayIf(r.verbose, "took %s", lock)
	case event.Started:
		r.warnOfNoHistory()
		r.sayIf(r.verbose, "started %q as pid %d", text.Redact(r.req.Argv[0]), e.PID)
	case event.Forwarded:
		r.sayIf(r.verbose, "passed %s on to the job", signalName(e.Signal))
	case event.Killing:
		r.sayIf(r.verbose, "the grace period is over; killing the job")
	case event.Retaken:
		r.sayIf(r.verbose, "took %s again: %v", lock, e.Err)
	case event.Holding:
		r.sayIf(r.verbose, "keeping %s for --min-hold %s", lock, text.Duration(r.req.MinHold))
	case event.Released:
		r.sayIf(r.verbose && e.Err == nil, "released %s", lock)
		r.sayIf(r.verbose && e.Err != nil, "could not release %s, which will free itself: %v", lock, e.Err)
	}
}

// wantsWarning is true with -v, and for an important warning also without, unless -q is given.
func (r *reporter) wantsWarning(important bool) bool { return r.verbose || important && !r.quiet }

func (r *reporter) warnOfNoRecord(e event.Event) {
	if e.JobOver {
		r.sayProblemIf(!r.quiet, "the end of this run of %q is not recorded, so it may count as crashed: %v",
			e.Name, e.Err)
		return
	}
	asNotice := r.notices && !errors.Is(e.Err, backends.ErrNoStore)
	asWarning := r.wantsWarning(errors.Is(e.Err, backends.ErrNewerRecord))
	r.noRecordOnce.Do(func() {
		r.sayProblemIf(asNotice || asWarning, "this run of %q is not recorded: %v", e.Name, e.Err)
	})
}

func (r *reporter) warnOfNoHistory() {
	err := r.noHistory.Load()
	if err == nil {
		return
	}
	// If an expectation cannot be stored, a monitor never alerts.
	wanted := r.wantsWarning(r.req.ExpectEvery != 0 || r.req.ExpectAt != nil || r.req.KeepErrors != nil)
	r.noHistoryOnce.Do(func() {
		r.sayProblemIf(wanted, "the history of %q cannot be used, "+
			"so status --check may miss it: %v", r.req.Name, *err)
	})
}

func (r *reporter) why(e event.Event) string {
	switch e.Reason {
	case backends.ByMaxTime:
		return "it has reached --max-time " + text.Duration(r.req.MaxTime)
	case backends.ByReplace:
		return "a run with --replace is taking over"
	case backends.ByLoss:
		return "its lock is lost"
	case backends.ByStop:
	}
	if e.By != "" {
		return "runlock stop asked for it, run by " + e.By
	}
	return "runlock stop asked for it"
}

func (r *reporter) afterLoss(e event.Event) string {
	switch {
	case e.JobOver:
		return "; the job has ended, but another run may have overlapped it"
	case e.Reason == backends.ByLoss:
		return "; stopping the job"
	case r.req.ContinueOnLoss:
		return "; going on without it"
	}
	return ""
}

// outcome prints at most one line on how the run ended. A run that leaves something behind always
// gets it.
func (r *reporter) outcome(o guard.Outcome) {
	r.reminder.stop()
	if o.Result != guard.Failed {
		r.warnOfNoHistory()
	}
	line, wanted := r.ending(o)
	if misleadsParent(o) && !r.hasConflictStatus {
		flag := "--with "
		if r.req.Shared {
			flag = "--with-shared "
		}
		line += ", and the runlock around this one would count that as a success; " +
			"give that one " + flag + text.QuoteWord(o.Blocker) + " in place of this runlock"
		wanted = true
	}
	r.sayProblemIf(wanted || leftBehind(o) != "", "%s%s", line, leftBehind(o))
}

// ending words an outcome, and tells whether the user wants to hear of it.
func (r *reporter) ending(o guard.Outcome) (line string, wanted bool) {
	name := cmp.Or(o.Blocker, r.req.Name)
	switch o.Result {
	case guard.CannotRun, guard.NotFound:
		program := r.req.Argv[0]
		cure := cmp.Or(r.hint, commandHint(program, o.Result)+searchedPath(program, o.Result))
		return fmt.Sprintf("cannot run %q: %v; %s", text.Redact(program), o.Err, cure), true
	case guard.Busy:
		if !o.LeaseEnds.IsZero() {
			return fmt.Sprintf("skipped: lock %q is leased to a run that may be dead, and its lease ends at %s; "+
				"a shorter --lease frees a lock sooner", name, text.LocalTime(o.LeaseEnds)), !r.quiet
		}
		return fmt.Sprintf("skipped: lock %q is %s", name, inTheWay(o.Holders, o.Ahead)), r.notices && !r.silentSkip
	case guard.AlreadyRan:
		line = fmt.Sprintf("skipped: %q already ran in this window of --once-per %s",
			r.req.Name, text.Duration(r.req.OncePer))
		if by := o.UsedBy; by != nil {
			line += fmt.Sprintf(": %s on %s started it at %s, %s",
				by.User, by.Host, text.LocalTime(by.Started), text.End(*by))
		}
		return line, r.notices && !r.silentSkip
	case guard.Paused:
		return fmt.Sprintf("skipped: lock %q is %s", name, text.Pause(o.Pause)), r.notices && !r.silentSkip
	case guard.Queued:
		return fmt.Sprintf("skipped: lock %q has as many waiters as --max-waiting %d allows",
			name, r.req.MaxWaiting), r.notices && !r.silentSkip
	case guard.WaitedOut:
		obstacle := inTheWay(o.Holders, o.Ahead)
		if !o.Pause.Until.IsZero() {
			obstacle = text.Pause(o.Pause)
		}
		return gaveUp(r.req.Wait, name, obstacle) + "; the job did not run", !r.silentSkip
	case guard.Overdue:
		return fmt.Sprintf("skipped: lock %q is %s, longer than --alert-after %s; "+
			"if that run hangs, use runlock stop", name, heldBy(o.Holders), text.Duration(r.req.AlertAfter)), true
	case guard.Abandoned:
		return fmt.Sprintf("gave up waiting for lock %q: the process that called runlock has ended, "+
			"as when a CI step is cancelled; to wait on in the background, unset CI", name), true
	case guard.Overtaken:
		return fmt.Sprintf("the job of %q did not run: a later run with --replace is taking over", name), true
	case guard.Interrupted:
		return fmt.Sprintf("got %s before the job started", signalName(o.Signal)), r.verbose
	case guard.Ran:
		how := fmt.Sprint("exited with ", o.Code)
		if o.Signal != 0 {
			how = "died of " + signalName(o.Signal)
		}
		return fmt.Sprintf("the job %s after %s", how, text.Duration(o.Elapsed)), r.verbose
	case guard.Registered:
		return "", false
	case guard.Failed:
	}
	if r.hint != "" {
		return "nothing was run: " + r.hint, true
	}
	return explain(o.Err).Error(), true
}

const requestStands = "; the holder will still stop, because the request to stop it stands"

// leftBehind words what a run whose job did not start could not undo.
func leftBehind(o guard.Outcome) (words string) {
	if o.RequestStands {
		words += requestStands
	}
	if o.WindowInDoubt {
		words += "; this window of --once-per may count as used although the job did not start, " +
			"so run it once without that flag"
	}
	return words
}

// explain names the holder in an error that has one.
func explain(err error) error {
	unstoppable, ok := errors.AsType[*acquire.CannotStopError](err)
	if !ok {
		return err
	}
	holder := unstoppable.Holder
	if holder.Unrecorded.Survivor {
		return fmt.Errorf("lock %q is held by %s, which is left of a job whose runlock was killed; "+
			"end it by hand", holder.Name, text.Holder(holder))
	}
	return fmt.Errorf("lock %q is held by %s, which is %w; end it by hand, or as its owner",
		holder.Name, text.Holder(holder), backends.ErrCannotStop)
}
