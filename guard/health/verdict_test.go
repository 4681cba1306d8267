package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/health"
	"runlock/guard/notes"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

const (
	hour = time.Hour
	day  = 24 * hour
)

// A job is what is stored for one lock. Its times count from when the test began, a Saturday at midnight UTC.
type job struct {
	*guardtest.Backend
	t       *testing.T
	start   time.Time
	history notes.History
	pauses  notes.Pauses
}

func newJob(t *testing.T) *job { return &job{Backend: guardtest.New(), t: t, start: time.Now()} }

func (j *job) sleepUntil(at time.Duration) { time.Sleep(time.Until(j.start.Add(at))) }

func (j *job) store(kind backends.NoteKind, encode func() ([]byte, error)) {
	j.t.Helper()
	text, err := encode()
	if err != nil {
		j.t.Fatal(err)
	}
	j.SetNote(kind, text)
}

func (j *job) expectEvery(period time.Duration) {
	j.history.Expect(notes.Expectation{Every: notes.Limit{Given: true, Value: period}}, time.Now())
	j.store(backends.HistoryNote, j.history.Encode)
}

func (j *job) expectAt(at, zone string) {
	j.store(backends.ScheduleNote, func() ([]byte, error) {
		return notes.Schedule{At: at, Zone: zone, Within: hour}.Replace(nil)
	})
}

// ran stores a run that started and ended at the given time.
func (j *job) ran(at time.Duration, exit int, stopped backends.StopReason) {
	record := backends.Record{Claim: guardtest.Claim(backends.RunID(fmt.Sprint("run", j.history.Runs))), Exit: exit}
	record.Started, record.Ended = j.start.Add(at), j.start.Add(at)
	j.SetRecord(record)
	j.history.MarkCounted(record)
	j.history.Add(notes.EntryOf(record, stopped))
	j.store(backends.HistoryNote, j.history.Encode)
}

func (j *job) pause(host string, since, until time.Duration) {
	pause := notes.Pause{Host: host, Since: j.start.Add(since), Until: j.start.Add(until)}
	j.pauses.Current = append(j.pauses.Current, pause)
	j.store(backends.PauseNote, j.pauses.Encode)
}

func (j *job) reports(name string) []health.Report {
	j.t.Helper()
	reports, err := health.Survey(j.t.Context(), system.On(nil), j.Backend, health.Request{Name: name})
	if err != nil {
		j.t.Fatal(err)
	}
	return reports
}

func (j *job) report() health.Report { return j.reports(guardtest.Name)[0] }

func (j *job) want(want ...health.Problem) []health.Finding {
	j.t.Helper()
	findings := j.report().Findings()
	var got []health.Problem
	for _, f := range findings {
		got = append(got, f.Problem)
	}
	if !slices.Equal(got, want) {
		j.t.Fatalf("after %v it finds %+v, want the problems %v", time.Since(j.start), findings, want)
	}
	return findings
}

func (j *job) wantDoubt(words string) {
	j.t.Helper()
	if err := j.want(health.InDoubt)[0].Err; !strings.Contains(err.Error(), words) {
		j.t.Errorf("the doubt is %q, want %q in it", err, words)
	}
}

// wantDue also requires that the job turns late just after that time.
func (j *job) wantDue(due time.Duration) {
	j.t.Helper()
	j.sleepUntil(due)
	r := j.report()
	if got := r.Due().Sub(j.start); got != due || r.Late() > 0 {
		j.t.Fatalf("it is due after %v, want %v, and is late by %v", got, due, r.Late())
	}
	time.Sleep(time.Second)
	if got := j.report().Findings(); len(got) == 0 || got[0].Problem != health.Late {
		j.t.Errorf("a second later it finds %+v", got)
	}
}

func TestDueBySchedule(t *testing.T) {
	for _, c := range []struct {
		name, at, zone string
		ran            time.Duration
		exit           int
		due            time.Duration
	}{
		{"the next firing after a success", "0 3 * * *", "UTC", 3 * hour, 0, day + 4*hour},
		{"no firing on a weekend", "*/10 * * * 1-5", "UTC", 0, 0, 2*day + hour},
		{"the stored zone", "0 3 * * *", "JST-9", 0, 0, 19 * hour},
		{"the firing that started the first run", "0 3 * * *", "UTC", 3*hour + 2*time.Second, 1, 4 * hour},
		{"no firing long before the first run", "0 3 * * *", "UTC", 5 * hour, 1, day + 4*hour},
	} {
		guardtest.Run(t, c.name, func(t *testing.T) {
			j := newJob(t)
			j.expectAt(c.at, c.zone)
			j.ran(c.ran, c.exit, "")
			j.wantDue(c.due)
		})
	}
	guardtest.Run(t, "not if an older release has stored a period since", func(t *testing.T) {
		j := newJob(t)
		j.expectEvery(time.Minute)
		j.expectAt("@daily", "UTC")
		j.ran(0, 0, "")
		j.wantDue(time.Minute)
	})
	guardtest.Run(t, "the next firing after a pause", func(t *testing.T) {
		j := newJob(t)
		j.expectAt("@daily", "UTC")
		j.ran(0, 0, "")
		j.pause("", 23*hour, 26*hour)
		j.wantDue(2*day + hour)
	})
}

func TestDueAfterPauses(t *testing.T) {
	type hours [2]time.Duration
	for _, c := range []struct {
		name   string
		host   string
		pauses []hours
		due    time.Duration
	}{
		{"none", "", nil, 20},
		{"a whole period from the end", "", []hours{{15, 25}}, 35},
		{"one that ended before the success", "", []hours{{1, 5}}, 20},
		{"one of a single host", "db1", []hours{{15, 25}}, 20},
		{"only once between two successes", "", []hours{{15, 25}, {30, 33}}, 35},
		{"the later of two that began in time", "", []hours{{11, 12}, {19, 22}}, 32},
		{"two that overlap are one", "", []hours{{24, 40}, {15, 25}}, 50},
	} {
		guardtest.Run(t, c.name, func(t *testing.T) {
			j := newJob(t)
			j.expectEvery(10 * hour)
			j.ran(10*hour, 0, "")
			for _, p := range c.pauses {
				j.pause(c.host, p[0]*hour, p[1]*hour)
			}
			j.wantDue(c.due * hour)
		})
	}
	guardtest.Run(t, "a job that was late is so again at once", func(t *testing.T) {
		j := newJob(t)
		j.expectEvery(hour)
		j.ran(0, 0, "")
		j.pause("", 2*hour, 4*hour)
		j.sleepUntil(3 * hour)
		j.want()
		j.sleepUntil(4 * hour)
		j.want(health.Late)
	})
}

func TestReplacedRuns(t *testing.T) {
	guardtest.Run(t, "are a warning from the tenth until a success", func(t *testing.T) {
		j := newJob(t)
		for range 9 {
			j.ran(0, 123, backends.ByReplace)
		}
		j.want()
		for range notes.KeptRuns + 1 {
			j.ran(0, 123, backends.ByReplace)
			j.want(health.OftenReplaced)
		}
		j.ran(0, 0, "")
		j.want()
	})
	guardtest.Run(t, "hide no failure before them", func(t *testing.T) {
		j := newJob(t)
		j.ran(0, 7, "")
		j.ran(0, 123, backends.ByReplace)
		if run := j.want(health.Failing)[0].Run; run == nil || run.Exit != 7 {
			t.Errorf("it names %+v", run)
		}
	})
	guardtest.Run(t, "bring back no failure before a success", func(t *testing.T) {
		j := newJob(t)
		j.ran(0, 7, "")
		j.ran(0, 0, "")
		j.ran(0, 123, backends.ByReplace)
		j.want()
	})
	guardtest.Run(t, "are no success", func(t *testing.T) {
		j := newJob(t)
		j.expectEvery(2 * hour)
		j.ran(0, 0, "")
		j.ran(hour, 123, backends.ByReplace)
		j.wantDue(2 * hour)
	})
}

func TestDoubt(t *testing.T) {
	guardtest.Run(t, "a time over a minute ahead", func(t *testing.T) {
		j := newJob(t)
		j.ran(time.Minute, 0, "")
		j.want()
		j.ran(30*day, 0, "")
		j.wantDoubt("ahead")
	})
	for _, c := range []struct {
		name        string
		kind        backends.NoteKind
		text, words string
	}{
		{"a damaged history", backends.HistoryNote, `{"format":1,"ru`, "history is damaged"},
		{"an empty history", backends.HistoryNote, "", "history is damaged"},
		{"a damaged schedule", backends.ScheduleNote, `{"format":1,"at`, "schedule is damaged"},
		{"an empty schedule", backends.ScheduleNote, "", "schedule is damaged"},
		{"an unknown schedule", backends.ScheduleNote, `{"format":1,"at":"@soon","zone":"UTC"}`, "cannot be read"},
		{"damaged pauses", backends.PauseNote, "{", "pauses are damaged"},
		{"a later format", backends.HistoryNote, `{"format":2}`, "upgrade"},
	} {
		guardtest.Run(t, c.name, func(t *testing.T) {
			j := newJob(t)
			j.ran(0, 0, "")
			j.SetNote(c.kind, []byte(c.text))
			j.wantDoubt(c.words)
		})
	}
	guardtest.Run(t, "an expectation, and no run", func(t *testing.T) {
		j := newJob(t)
		j.expectAt("@daily", "UTC")
		j.Give(guardtest.Claim("unrecorded"))
		j.wantDoubt("no run of it is recorded")
	})
	guardtest.Run(t, "a free lock with no run, only if asked for by name", func(t *testing.T) {
		j := newJob(t)
		j.want(health.NeverSeen)
		j.Give(guardtest.Claim("unrecorded"))
		j.want()
		j.Drop()
		j.LeaveTrace()
		j.wantDoubt("no run of it is recorded")
		if got := health.VerdictOn(j.reports("")); got != health.OK {
			t.Errorf("in a list of all locks it is %v", got)
		}
	})
}

func TestVerdictOnSeveralLocksIsTheWorst(t *testing.T) {
	fine := health.Report{Known: true}
	failing := health.Report{Known: true, FailuresInARow: 1}
	unread := health.Report{Known: true, Err: backends.ErrNoAnswer}
	neverSeen := health.Report{}
	for _, c := range []struct {
		reports []health.Report
		want    health.Verdict
	}{
		{nil, health.Unknown},
		{[]health.Report{fine}, health.OK},
		{[]health.Report{fine, failing}, health.Warning},
		{[]health.Report{unread, failing}, health.Unknown},
		{[]health.Report{unread, neverSeen, fine}, health.Critical},
	} {
		if got := health.VerdictOn(c.reports); got != c.want {
			t.Errorf("got %v, want %v, for %+v", got, c.want, c.reports)
		}
	}
}
