package health_test

import (
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/health"
	"runlock/guard/notes"
	"runlock/guard/system"
	"runlock/internal/test/guardtest"
)

// survey reports on a job that should succeed every hour, and take an hour at most.
func survey(t *testing.T, b *guardtest.Backend) health.Report {
	t.Helper()
	hour := notes.Limit{Given: true, Value: time.Hour}
	req := health.Request{Name: guardtest.Name, Expected: notes.Expectation{Every: hour, AlertAfter: hour}}
	reports, err := health.Survey(t.Context(), system.On(nil), b, req)
	if err != nil || len(reports) != 1 {
		t.Fatalf("got %+v, %v", reports, err)
	}
	if b.Count(guardtest.TryLock)+b.Count(guardtest.Save)+b.Count(guardtest.Amend) > 0 {
		t.Error("a survey took a lock or wrote something")
	}
	return reports[0]
}

func TestSurvey(t *testing.T) {
	guardtest.Run(t, "follows a run that hangs and then crashes", func(t *testing.T) {
		b := guardtest.New()
		if survey(t, b).Known {
			t.Error("knows a name that was never used")
		}
		b.Start(guardtest.Claim("a"))
		time.Sleep(time.Hour)
		if r := survey(t, b); r.Runs != 1 || r.FailuresInARow != 0 || r.Late() != 0 || len(r.Overdue()) != 0 {
			t.Errorf("within the limits: %+v", r)
		}
		time.Sleep(time.Hour)
		if r := survey(t, b); r.Late() != 2*time.Hour || len(r.Overdue()) != 1 {
			t.Errorf("past the limits: %+v", r)
		}
		b.Drop()
		if r := survey(t, b); r.Runs != 1 || r.FailuresInARow != 1 || len(r.Overdue()) != 0 {
			t.Errorf("after the crash: %+v", r)
		}
	})
	guardtest.Run(t, "is in doubt without the notes", func(t *testing.T) {
		b := guardtest.New()
		b.Before(guardtest.Notes, guardtest.Fail(backends.ErrNoAnswer))
		if err := survey(t, b).Doubt(); !errors.Is(err, backends.ErrNoAnswer) {
			t.Errorf("got %v", err)
		}
	})
}

func TestOnlyAPauseOfAllHostsExcusesALateJob(t *testing.T) {
	for host, late := range map[string]bool{"": false, "db1": true} {
		r := health.Report{First: time.Now().Add(-time.Hour), ExpectEvery: time.Minute}
		r.Pauses = []notes.Pause{{Until: time.Now().Add(time.Hour), Host: host}}
		if (r.Late() > 0) != late {
			t.Errorf("with a pause of %q, it is late by %v", host, r.Late())
		}
	}
}
