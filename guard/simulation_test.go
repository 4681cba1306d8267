package guard_test

import (
	"flag"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"runlock/guard"
	"runlock/guard/supervise"
	"runlock/internal/test/sim"
)

var (
	simSeed = flag.Uint64("sim.seed", 1, "seed of the first simulated scenario; the next ones count up from it")
	simRuns = flag.Int("sim.runs", 1000, "how many runs to simulate, at least")
)

var simulated = sim.Guard{
	Run:    guard.RunOn,
	Stop:   guard.StopOn,
	Pause:  guard.PauseOn,
	Survey: guard.SurveyOn,
	Forget: guard.ForgetOn,
}

// play fails the test with the timeline if a promise is broken.
func play(t *testing.T, scenario sim.Scenario) (h *sim.History) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		h = sim.Play(simulated, scenario)
	})
	violations := h.Violations()
	for _, v := range violations {
		t.Errorf("broken promise: %s: %s", v.Promise, v.Detail)
	}
	if len(violations) > 0 {
		t.Fatalf("repeat it with: go test ./guard -run %s -sim.seed=%d -sim.runs=1\n%s",
			t.Name(), scenario.Seed, h.Timeline())
	}
	return h
}

func TestSimulatedCloseCalls(t *testing.T) {
	for _, call := range sim.CloseCalls {
		t.Run(call.Name, func(t *testing.T) {
			for _, scenario := range call.Scenarios() {
				play(t, scenario)
			}
		})
	}
}

// draw gives every fifth seed a scenario with readers and with jobs that have several locks.
func draw(seed uint64) sim.Scenario {
	if seed%5 == 0 {
		return sim.DrawSharing(seed)
	}
	return sim.Draw(seed)
}

func TestSimulatedRunsKeepThePromises(t *testing.T) {
	var runs, faults int
	seed := *simSeed
	for ; runs < *simRuns; seed++ {
		moreRuns, moreFaults := play(t, draw(seed)).Runs()
		runs, faults = runs+moreRuns, faults+moreFaults
	}
	t.Logf("simulated, seeds %d to %d: %d runs, %d faults, no broken promise", *simSeed, seed-1, runs, faults)
	if runs >= 1000 && faults < runs/100 {
		t.Errorf("only %d faults hit a run", faults)
	}
}

// The answer to a retake is held up for longer than guard waits for any call.
func TestLockThatArrivesLateIsKept(t *testing.T) {
	for _, kind := range []sim.Kind{sim.Kernel, sim.Token} {
		lease := map[sim.Kind]time.Duration{sim.Token: 3 * time.Second}[kind]
		h := play(t, sim.Scenario{
			Kind: kind, Lease: lease, Skews: []time.Duration{0, 0},
			Calls: []sim.Call{
				{
					Host:    0,
					Request: guard.Request{Slots: 1, Limits: supervise.Limits{ContinueOnLoss: true}},
					Job:     sim.JobPlan{Length: time.Minute},
				},
				{
					Host:    1,
					At:      time.Second + time.Millisecond,
					Request: guard.Request{Slots: 1},
					Job:     sim.JobPlan{Length: 3 * time.Second},
				},
				{Host: 1, At: 40 * time.Second, Request: guard.Request{Slots: 1}},
			},
			Faults: []sim.Fault{
				{Kind: sim.TakeAway, At: time.Second},
				{Kind: sim.Stall, At: 3 * time.Second, For: 15 * time.Second},
			},
		})
		for _, want := range []string{
			"run 1 on host 0: has the lock again", "run 3 on host 1: exits: skipped, busy",
		} {
			if !strings.Contains(h.Timeline(), want) {
				t.Errorf("no %q in\n%s", want, h.Timeline())
			}
		}
	}
}
