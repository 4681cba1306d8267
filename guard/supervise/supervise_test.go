package supervise_test

import (
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/job"
	"runlock/guard/lock"
	"runlock/guard/supervise"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

// A stubbornJob exits on TERM, but leaves a child that only KILL ends.
type stubbornJob struct {
	system.Job
	exited chan job.Exit
	killed bool
}

func (j *stubbornJob) Exited() <-chan job.Exit { return j.exited }
func (j *stubbornJob) Terminate()              { j.exited <- job.Exit{} }
func (j *stubbornJob) Kill()                   { j.killed = true }
func (j *stubbornJob) Gone() bool              { return j.killed }
func (*stubbornJob) PID() int                  { return 42 }
func (*stubbornJob) Changed() <-chan struct{}  { return nil }
func (*stubbornJob) Reaped()                   {}
func (*stubbornJob) AwaitKeyboard()            {}
func (*stubbornJob) Disown()                   {}

// A heldLock is never missing before it is lost.
type heldLock struct{ losses chan lock.Loss }

func (l heldLock) Losses() <-chan lock.Loss { return l.losses }
func (heldLock) Missing() bool              { return false }
func (heldLock) Changes() <-chan struct{}   { return nil }

type host struct {
	system.System
	job *stubbornJob
}

func (h host) Start(job.Spec) (system.Job, error) { return h.job, nil }

func TestWaitReturnsWhenAllOfAStoppedJobIsGone(t *testing.T) {
	const grace = 10 * time.Second
	for _, c := range []struct {
		name    string
		killBy  time.Duration // of a loss just after the start, if any
		stop    bool
		stopped backends.StopReason
		after   time.Duration
	}{
		{"max-time", 0, false, backends.ByMaxTime, time.Hour + grace},
		{"request", 0, true, backends.ByStop, grace},
		{"loss that leaves time for grace", 2 * grace, false, backends.ByLoss, grace},
		{"loss that does not", 5 * time.Second, false, backends.ByLoss, 5 * time.Second},
		{"loss that cuts the grace of a request short", 5 * time.Second, true, backends.ByStop, 5 * time.Second},
	} {
		guardtest.Run(t, c.name, func(t *testing.T) {
			stops, losses := make(chan backends.StopReason, 1), make(chan lock.Loss, 1)
			if c.stop {
				stops <- backends.ByStop
			}
			if c.killBy > 0 {
				loss := lock.Loss{KillBy: time.Now().Add(c.killBy)}
				time.AfterFunc(time.Millisecond, func() { losses <- loss })
			}
			j := &stubbornJob{exited: make(chan job.Exit, 1)}
			s, err := supervise.Start(system.On(host{system.On(nil), j}), job.Spec{}, supervise.Options{
				Stops:   stops,
				Lock:    heldLock{losses},
				Observe: new(guardtest.Events).Observe,
				Limits:  supervise.Limits{MaxTime: time.Hour, Grace: grace},
			})
			if err != nil {
				t.Fatal(err)
			}
			s.Wait()
			end := s.End()
			if !j.killed || end.Stopped != c.stopped || end.Elapsed.Truncate(time.Second) != c.after {
				t.Errorf("killed %v, and ended as %+v", j.killed, end)
			}
		})
	}
}
