package notes_test

import (
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
)

const storedSchedule = `{"format":1,"at":"*/10 * * * 1-5","zone":"Europe/Berlin","within_ns":3600000000000}` + "\n"

func TestScheduleKeepsItsFormat(t *testing.T) {
	for text, schedule := range map[string]notes.Schedule{
		storedSchedule: {At: "*/10 * * * 1-5", Zone: "Europe/Berlin", Within: time.Hour},
		`{"format":1,"at":"","zone":"","within_ns":0}` + "\n": {},
	} {
		if got, err := schedule.Replace(nil); err != nil || string(got) != text {
			t.Errorf("%+v is written as %s, %v", schedule, got, err)
		}
		got, err := notes.DecodeSchedule(backends.Note{Text: []byte(text), Exists: true})
		if err != nil || got != schedule {
			t.Errorf("%s reads as %+v, %v", text, got, err)
		}
	}
}

func TestScheduleThatIsCutAnywhereIsDamaged(t *testing.T) {
	if got, err := notes.DecodeSchedule(backends.Note{}); err != nil || got.At != "" {
		t.Errorf("no note reads as %+v, %v", got, err)
	}
	for cut := range len(storedSchedule) - 1 {
		_, err := notes.DecodeSchedule(backends.Note{Text: []byte(storedSchedule[:cut]), Exists: true})
		if !errors.Is(err, notes.ErrDamagedSchedule) {
			t.Errorf("cut at %d: %v", cut, err)
		}
	}
}
