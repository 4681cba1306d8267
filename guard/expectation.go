package guard

import (
	"errors"
	"fmt"
	"time"

	"runlock/guard/notes"
	"runlock/internal/clock"
	"runlock/internal/schedule"
	"runlock/internal/zone"
)

func expectationOf(every, alertAfter time.Duration, at *notes.Schedule) notes.Expectation {
	e := notes.Expectation{Every: limitOf(every), AlertAfter: limitOf(alertAfter), Schedule: at}
	switch {
	case e.HasSchedule():
		e.Every = limitOf(Never)
	case e.Every.Value > 0:
		e.Schedule = &notes.Schedule{}
	}
	return e
}

func checkSchedule(every time.Duration, at *notes.Schedule) error {
	if at == nil || at.At == "" {
		return nil
	}
	if limitOf(every).Value > 0 {
		return errors.New("--expect-at and --expect-every replace each other; keep one")
	}
	firings, err := schedule.Parse(at.At)
	if err != nil {
		return fmt.Errorf("--expect-at: %q %w", at.At, err)
	}
	location, err := zone.Load(at.Zone)
	if err != nil {
		return err
	}
	if !firings.Ends() && firings.Next(clock.Now().In(location)).IsZero() {
		return fmt.Errorf("--expect-at: %q never fires in the zone %s, whose clock skips that time; choose another", at.At, at.Zone)
	}
	return nil
}

func limitOf(d time.Duration) notes.Limit {
	if d == Never {
		return notes.Limit{Given: true}
	}
	return notes.Limit{Given: d > 0, Value: d}
}

// alertAfter is zero for never.
func (req *Request) alertAfter() time.Duration { return limitOf(req.AlertAfter).Value }
