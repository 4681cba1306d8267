package guard

import (
	"fmt"
	"time"

	"runlock/guard/event"
	"runlock/guard/job"
	"runlock/guard/supervise"
	"runlock/guard/tail"
)

// This file is what a run does for --keep-errors.

// hurriedFlushTime is how long a run whose job was stopped stays for a reader of its stderr.
const hurriedFlushTime = 2 * time.Second

func (r *run) openStderr(spec *job.Spec) (err error) {
	if r.KeepErrors == nil {
		return nil
	}
	r.stderr, err = tail.Open(r.KeepErrors)
	if err != nil {
		return fmt.Errorf("cannot make a pipe for --keep-errors: %w; check the limit on open files", err)
	}
	spec.Stderr = r.stderr.Input
	return nil
}

// endStderr returns the end of the job's stderr.
func (r *run) endStderr() string {
	if r.stderr == nil {
		return ""
	}
	last, stillOpen := r.stderr.End()
	if stillOpen {
		r.Observe(event.Event{Step: event.StderrStillOpen})
	}
	return last
}

// flushStderr comes after the locks are released, since a reader may take any time. A signal ends it,
// and so does the end of --max-time.
func (r *run) flushStderr(end supervise.End) {
	if r.stderr == nil {
		return
	}
	var giveUp <-chan struct{}
	switch {
	case end.Hurry || end.Stopped != "":
		giveUp = r.m.After(hurriedFlushTime)
	case r.MaxTime > 0:
		giveUp = r.m.After(max(hurriedFlushTime, r.MaxTime-end.Elapsed))
	}
	for {
		select {
		case sig := <-r.signals:
			if !job.Fatal(sig) {
				continue
			}
		case <-r.stderr.Written():
		case <-giveUp:
		}
		return
	}
}
