package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"runlock/guard"
	"runlock/guard/health"
)

// drawMonitoring adds expectations, surveys, and sometimes a host whose clock is far ahead.
func (s *Scenario) drawMonitoring(d dice) {
	if !d.oneIn(3) {
		s.drawExpectations(d)
	}
	if d.oneIn(6) {
		s.drawWrongClock(d)
	}
	for range 4 {
		near := pick(d, s.Calls...)
		length := near.Job.Length
		if near.Pause != nil {
			length = near.Pause.For
		}
		s.Surveys = append(s.Surveys, s.drawMoment(d, near)+pick(d, 0, length, length+d.upTo(3*s.scale())))
	}
}

// drawExpectations gives most runs the same --expect-every. Their --alert-after comes with the other flags.
func (s *Scenario) drawExpectations(d dice) {
	period := func() time.Duration { return time.Second + d.upTo(3*s.scale()) }
	usual := period()
	for i, call := range s.Calls {
		if !call.isRun() {
			continue
		}
		s.Calls[i].ExpectEvery = usual
		if d.oneIn(5) {
			s.Calls[i].ExpectEvery = pick(d, 0, 0, period(), guard.Never)
		}
	}
}

// drawWrongClock moves runs to a new host. Windows and pauses need true clocks, so it gets none of those.
func (s *Scenario) drawWrongClock(d dice) {
	host := len(s.Skews)
	s.Skews = append(s.Skews, pick(d, 2*time.Minute, 30*24*time.Hour))
	for i, call := range s.Calls {
		if call.isRun() && call.OncePer == 0 && d.oneIn(3) {
			s.Calls[i].Host = host
		}
	}
}

// A survey is what status showed.
type survey struct {
	span
	monitor *process
	health.Report
}

// survey asks for the whole history only if told to, since a check does not.
func (h *History) survey(g Guard, withHistory bool) survey {
	monitor := &process{h: h, dice: dice{rand.New(rand.NewPCG(h.Seed, uint64(h.now())))}}
	monitor.init()
	defer monitor.cancel()
	seen := survey{monitor: monitor, span: span{from: h.now()}}
	req := guard.SurveyRequest{Name: lockName, WithHistory: withHistory}
	reports, err := g.Survey(monitor.ctx, monitor, monitor.backend(), req)
	if err != nil {
		seen.Err = err
	} else {
		seen.Report = reports[0]
	}
	seen.to = h.now()
	h.locked(func() {
		h.surveys = append(h.surveys, seen)
		h.note(monitor, "%v", seen)
	})
	return seen
}

func (s survey) String() string {
	return fmt.Sprintf("the verdict from %v is %v %v", s.from, s.Verdict(), problems(s.Findings()))
}
