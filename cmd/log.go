package cmd

import (
	"cmp"
	"encoding/json"
	"os"
	"sync"
	"time"

	"runlock/backends"
	"runlock/cmd/status"
	"runlock/guard"
	"runlock/guard/event"
)

// A logEvent is the kind of a log line. Programs depend on the values.
type logEvent string

const (
	logStarted   logEvent = "started"
	logFinished  logEvent = "finished"
	logSkipped   logEvent = "skipped"
	logTimeout   logEvent = "timeout"
	logLost      logEvent = "lost"
	logOutage    logEvent = "outage"
	logRecovered logEvent = "recovered"
	logError     logEvent = "error"
)

// The field names of a logLine are a promise to programs.
type logLine struct {
	Time   string   `json:"time"`
	Event  logEvent `json:"event"`
	Name   string   `json:"name"`
	Slot   int      `json:"slot,omitempty"`
	Shared bool     `json:"shared,omitempty"`
	// With names the further lock that the line is about, if any.
	With    string              `json:"with,omitempty"`
	Host    string              `json:"host"`
	PID     int                 `json:"pid"`
	Label   string              `json:"label,omitempty"`
	Exit    *int                `json:"exit,omitempty"`
	Seconds *float64            `json:"seconds,omitempty"`
	Reason  string              `json:"reason,omitempty"`
	Holder  *status.ProcessJSON `json:"holder,omitempty"`
	UsedBy  *status.RunJSON     `json:"used_by,omitempty"`
	Pause   *status.PauseJSON   `json:"pause,omitempty"`
}

// An eventLog is the target of --log. With no target it does nothing.
type eventLog struct {
	target string
	req    guard.Request
	stderr *console
	writes writeQueue
	warned sync.Once
}

func (l *eventLog) step(e event.Event) {
	switch {
	case e.Step == event.Started:
		l.add(logLine{Event: logStarted, Slot: e.Slot})
	case e.Step == event.Lost:
		l.add(logLine{Event: logLost, Slot: e.Slot, With: e.Name, Reason: e.Err.Error()})
	case e.Step == event.Outage:
		l.add(logLine{Event: logOutage, Slot: e.Slot, With: e.Name, Reason: e.Err.Error()})
	case e.Step == event.Recovered:
		l.add(logLine{Event: logRecovered, Slot: e.Slot, With: e.Name})
	case e.Step == event.Stopping && e.Reason == backends.ByMaxTime:
		l.add(logLine{Event: logTimeout, Slot: e.Slot, Reason: string(e.Reason)})
	}
}

func (l *eventLog) outcome(o guard.Outcome, exit int) {
	line := logLine{Slot: o.Slot, With: o.Blocker, Exit: &exit}
	if len(o.Holders) > 0 {
		line.Holder = new(status.ProcessOf(o.Holders[0]))
	}
	if o.UsedBy != nil {
		line.UsedBy = new(status.PastRunOf(*o.UsedBy, ""))
	}
	if !o.Pause.Until.IsZero() {
		line.Pause = new(status.PauseOf(o.Pause))
	}
	switch o.Result {
	case guard.Paused:
		line.Event, line.Reason = logSkipped, "paused"
	case guard.Ran:
		line.Event, line.Reason = logFinished, string(o.Stopped)
		line.Seconds = new(float64(o.Elapsed.Milliseconds()) / 1000)
	case guard.Busy:
		line.Event, line.Reason = logSkipped, "busy"
	case guard.AlreadyRan:
		line.Event, line.Reason = logSkipped, "once-per"
	case guard.Queued:
		line.Event, line.Reason = logSkipped, "queued"
	case guard.Overdue:
		line.Event, line.Reason = logSkipped, "alert-after"
	case guard.Overtaken:
		line.Event, line.Reason = logSkipped, string(backends.ByReplace)
	case guard.WaitedOut, guard.Abandoned:
		line.Event, line.Reason = logTimeout, "wait"
	case guard.Interrupted:
		line.Event, line.Reason = logError, "got "+signalName(o.Signal)+" before the job started"
	case guard.CannotRun, guard.NotFound:
		line.Event, line.Reason = logError, "cannot run the command: "+o.Err.Error()+searchedPath(l.req.Argv[0], o.Result)
	case guard.Registered:
		return
	case guard.Failed:
		line.Event, line.Reason = logError, explain(o.Err).Error()
	}
	if line.Event == logError {
		line.Reason += leftBehind(o)
	}
	l.add(line)
}

func (l *eventLog) add(line logLine) {
	if l.target == "" {
		return
	}
	line.Time = time.Now().Format("2006-01-02T15:04:05.000Z07:00")
	line.Name, line.Label = l.req.Name, l.req.Label
	if line.With == line.Name {
		line.With = ""
	}
	line.Slot, line.Shared = backends.Key{Slot: line.Slot}.Number(), l.req.Shared
	line.PID = os.Getpid()
	line.Host, _ = os.Hostname()
	l.writes.send(func() {
		if err := l.write(line); err != nil {
			l.warn(err)
		}
	})
}

func (l *eventLog) write(line logLine) error {
	data, err := json.Marshal(line)
	if err != nil {
		return err
	}
	entry := status.PrintableJSON(data) + "\n"
	if l.target == "syslog" {
		return writeSyslog(line.Event, entry)
	}
	// Opened for each line, so that rotation needs no signal. One appending write cannot interleave
	// with another.
	f, err := os.OpenFile(l.target, os.O_WRONLY|os.O_APPEND|os.O_CREATE|logFlags, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(entry)
	return cmp.Or(err, f.Close())
}

func (l *eventLog) flush() {
	if inTime := l.writes.flush(); !inTime {
		l.warn(os.ErrDeadlineExceeded)
	}
}

func (l *eventLog) warn(err error) {
	l.warned.Do(func() {
		l.stderr.say("cannot write log %q: %v; check --log or RUNLOCK_LOG", l.target, err)
	})
}
