package inspect_test

import (
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/inspect"
	"runlock/guard/job"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

// inner is a process in the job of the run "outer", below the runlock 7 and the shell 8.
type inner struct{ system.System }

func (inner) Getenv(name string) string { return map[string]string{"RUNLOCK_RUNS": "outer"}[name] }
func (inner) Self() system.Identity     { return system.Identity{Host: "here"} }
func (inner) Ancestors() []job.Ancestor { return []job.Ancestor{{PID: 8}, {PID: 7, IsRunlock: true}} }

func TestJobIsToldEveryRunThatItIsPartOf(t *testing.T) {
	if got := inspect.RunsVariable(system.On(inner{}), "own"); got != "RUNLOCK_RUNS=outer own" {
		t.Errorf("got %q", got)
	}
}

func TestHeldForCaller(t *testing.T) {
	outer := guardtest.Claim("outer")
	process := func(host string, pid int) backends.Record {
		return backends.Record{Claim: guardtest.Claim("other"), Process: backends.Process{Host: host, PID: pid}}
	}
	for _, c := range []struct {
		name   string
		holder backends.Record
		slots  int
		want   bool
	}{
		{"the enclosing run", backends.Record{Claim: outer}, 1, true},
		{"with another slot to wait for", backends.Record{Claim: outer}, 2, false},
		{"whose job is over", backends.Record{Claim: outer, Ended: time.Now()}, 1, false},
		{"an ancestor", process("here", 7), 1, true},
		{"its PID on another host", process("there", 7), 1, false},
		{"a PID that is no runlock here", process("here", 8), 1, false},
	} {
		holders := []backends.LockStatus{{Held: true, Recorded: true, Record: &c.holder}}
		got := inspect.HeldForCaller(t.Context(), system.On(inner{}), guardtest.New(), holders, c.slots)
		if got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
