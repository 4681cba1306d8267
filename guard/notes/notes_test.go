package notes_test

import (
	"strings"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
)

func TestNewerFormatIsAnErrorAndDamageIsMarked(t *testing.T) {
	for text, newer := range map[string]bool{
		`{"format":2}`: true,
		`{"format":2,"runs":"many","pauses":"some"}`: true,
		`{"format":1,"runs":"many","pauses":"some"}`: false,
		`{"runs":7}`: false,
		"\x00\x00":   false,
	} {
		history, historyErr := notes.DecodeHistory([]byte(text))
		pauses, pausesErr := notes.DecodePauses("job", backends.Note{Text: []byte(text)}, at(0))
		if (historyErr != nil) != newer || history.Runs != 0 || history.Damaged == newer {
			t.Errorf("%q reads as %+v, %v", text, history, historyErr)
		}
		if (pausesErr != nil) != newer || len(pauses.Current) != 0 || pauses.Damaged == newer {
			t.Errorf("%q reads as %+v, %v", text, pauses, pausesErr)
		}
	}
	for text, newer := range map[string]bool{"2 7\n": true, "2": true, "1": false, "1 x 1 y": false} {
		skips, err := notes.DecodeSkips([]byte(text))
		if (err != nil) != newer || skips.Count != 0 {
			t.Errorf("%q reads as %+v, %v", text, skips, err)
		}
	}
}

func TestPausesKeepTheirFormatAndEndOnTime(t *testing.T) {
	const stored = `{"format":1,` +
		`"pauses":[{"until":"2026-12-24T01:00:00Z","host":"db1","by":"root@admin","reason":"new disk"}]}` + "\n"
	for now, want := range map[time.Time]string{at(59): stored, at(60): ""} {
		pauses, err := notes.DecodePauses("job", backends.Note{Text: []byte(stored)}, now)
		if err != nil {
			t.Fatal(err)
		}
		if text, err := pauses.Encode(); err != nil || string(text) != want {
			t.Errorf("at %v: got %q, %v", now, text, err)
		}
	}
}

func TestPauseCoversItsHostByAnySpelling(t *testing.T) {
	for pair, want := range map[string]bool{
		",db1":                 true,
		"db1,DB1.example":      true,
		"db1.example,db1":      true,
		"db1,db10":             false,
		"db1.example,db1.test": false,
	} {
		paused, host, _ := strings.Cut(pair, ",")
		if got := (notes.Pause{Host: paused}).Covers(host); got != want {
			t.Errorf("a pause of %q covers %q: %v", paused, host, got)
		}
	}
}

func TestSkipsTellHowLongAHolderWithoutARecordHasBeenThere(t *testing.T) {
	session := func(id uint64) []backends.LockStatus {
		return []backends.LockStatus{
			{Key: backends.Key{Slot: 1}, Held: true, Unrecorded: backends.UnrecordedHolder{Session: id}},
		}
	}
	first := time.UnixMilli(1798081201000)
	skips, err := notes.DecodeSkips([]byte("1 7 1 42/0// 1798081201000\n"))
	if err != nil {
		t.Fatal(err)
	}
	skips.Add(session(42), first.Add(time.Minute))
	for id, want := range map[uint64]time.Duration{42: time.Hour, 43: 0} {
		holders := session(id)
		skips.SetAges(holders, first.Add(time.Hour))
		if got := holders[0].Unrecorded.HeldFor; got != want {
			t.Errorf("session %d has held for %v, want %v", id, got, want)
		}
	}
	skips.Add(session(43), first.Add(time.Second))
	if got := string(skips.Encode()); got != "1 9 1 43/0// 1798081202000\n" {
		t.Errorf("behind another holder: %q", got)
	}
}
