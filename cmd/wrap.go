package cmd

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"runlock/cmd/flockline"
	"runlock/cmd/status"
	"runlock/guard"
	"runlock/guard/event"
)

// wrap is the form of runlock that runs a job.
func wrap(args []string, stderr *console) ending {
	var f wrapFlags
	flags := pflag.NewFlagSet("runlock", pflag.ContinueOnError)
	f.define(flags)
	err := flags.Parse(args)
	switch {
	case err != nil:
		err = explainFlagError(err)
	case f.help:
		fmt.Print(rootHelp(flags))
		return ending{}
	case f.version:
		fmt.Println("runlock", version)
		return ending{}
	case f.maintenance.chosen():
		exit, err := maintain(args, stderr)
		if err != nil {
			stderr.say("%v", err)
			exit = exitFailed
		}
		return ending{status: exit}
	}

	var req guard.Request
	if err == nil {
		req, err = f.request(flags.Args())
	}
	report := newReporter(stderr, &f, req)
	log := &eventLog{target: f.logTarget(), req: req, stderr: stderr}
	if f.register { // which is no run
		log.target = ""
	}
	outcome := guard.Outcome{Result: guard.Failed, Err: err}
	if err == nil {
		outcome, report.hint = flockline.Refuse(args, req.Argv)
	}
	if err == nil && report.hint == "" {
		report.warnOfLikelyMistakes(&f, args)
		req.NameHolders = report.notices || log.target != ""
		req.Observe = func(e event.Event) {
			report.step(e)
			log.step(e)
			if e.Step == event.Started {
				reduceRuntimeCost()
			}
		}
		outcome = run(&f, req)
	}
	badFlags := err != nil || strings.HasPrefix(req.Name, "-")
	commandFailed := outcome.Result == guard.NotFound || outcome.Result == guard.CannotRun
	if report.hint == "" && (badFlags || commandFailed) {
		commandWords := slices.AppendSeq(slices.Clone(shellWords), maps.Keys(notSubcommands))
		report.hint = flockline.Hint(args, flags.Args(), commandFailed, commandWords)
	}

	end := endingOf(outcome, f.conflictStatus)
	report.outcome(outcome)
	log.outcome(outcome, end.status)
	log.flush()
	return end
}

func run(f *wrapFlags, req guard.Request) guard.Outcome {
	backend, err := f.backend.open()
	if err != nil {
		return guard.Outcome{Result: guard.Failed, Err: err}
	}
	defer func() { _ = backend.Close() }()
	if f.name.given && f.backend.isFlock() {
		if err := checkNameIsNoLockedFile(backend, req.Name); err != nil {
			return guard.Outcome{Result: guard.Failed, Err: err}
		}
	}
	if f.register {
		report, outcome := guard.Register(context.Background(), backend, req)
		if report != nil || outcome.Result == guard.Registered {
			status.PrintRegistration(req.Name, backend.Where(), report)
		}
		return outcome
	}
	if f.keepErrors {
		surviveBrokenPipes()
	}
	return guard.Run(backend, req)
}

// reduceRuntimeCost drops to one processor once a job has run for a while, since more processors
// only make each heartbeat wake more threads. Call it only after the job has started: a slow exec
// blocks its processor.
func reduceRuntimeCost() {
	time.AfterFunc(100*time.Millisecond, func() {
		runtime.GOMAXPROCS(1)
		debug.SetGCPercent(20) // by default the heartbeats' garbage would grow to 4 MB first
	})
}
