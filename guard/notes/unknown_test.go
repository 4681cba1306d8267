package notes_test

import (
	"strings"
	"testing"

	"runlock/backends"
	"runlock/guard/notes"
)

// later stands for fields that a later release has added, where a text has a "+".
const later = `,"a":{"(unknown)":{"x":[null,"}"]}},"big":12345678901234567890`

func withLater(text string) string { return strings.ReplaceAll(text, "+", later) + "\n" }

func wantNote(t *testing.T, got []byte, err error, want string) {
	t.Helper()
	if err != nil || string(got) != withLater(want) {
		t.Errorf("got %v and\n%swant\n%s", err, got, withLater(want))
	}
}

func TestHistoryKeepsUnknownFields(t *testing.T) {
	const (
		run    = `{"run":"run0","slot":1,"host":"","user":"","pid":0,"program":"","started":"2026-12-24T00:00:00Z"`
		dir    = `,"dir":{"path":"/a","real":"/b"+}`
		older  = `{"run":"older"+}`
		second = `{"slot":2,"runs":[]+}`
	)
	h := decode(t, withLater(`{"format":1+,"counted":[{"slot":1,"runs":[]+},`+second+`],`+
		`"attempts":[`+run+dir+"+}]}\n"+older))
	h.AddMissing(record(1, 0, crashed))
	text, err := h.Encode()
	wantNote(t, text, err, `{"format":1,"first":"2026-12-24T00:00:00Z","runs":1,"failures_in_a_row":1,`+
		`"failures":1,"last_failure":"2026-12-24T00:00:00Z","counted":[`+second+`,{"slot":1,"runs":["run0"]}],`+
		`"attempts":[`+run+dir+"+}]+}\n"+run+"}\n"+older)
}

func TestPausesKeepUnknownFields(t *testing.T) {
	const (
		kept  = `{"until":"2026-12-24T01:00:00Z","host":"db1","by":"root"+}`
		old   = `{"until":"2026-12-24T01:00:00Z","host":"db2","by":"root"+}`
		fresh = `{"until":"2026-12-24T00:10:00Z","host":"db2","by":"root@admin","since":"2026-12-24T00:00:00Z"}`
		ended = `"ended":[{"since":"2026-12-23T00:00:00Z","until":"2026-12-23T01:00:00Z"+}]`
	)
	stored := withLater(`{"format":1,"pauses":[` + old + `,` + kept + `],` + ended + `+}`)
	p, _ := notes.DecodePauses("job", backends.Note{Text: []byte(stored)}, at(0))
	p.Begin(pause("db2", 0, 10))
	text, err := p.Encode()
	wantNote(t, text, err, `{"format":1,"pauses":[`+kept+`,`+fresh+`],`+ended+`+}`)

	p.Resume("", at(0))
	p.Ended = nil
	text, err = p.Encode()
	wantNote(t, text, err, `{"format":1,"pauses":[]+}`)
}

func TestLabelsKeepUnknownFields(t *testing.T) {
	const kept = `{"slot":2,"run":"b","label":",\"(unknown)\":{}","dir":{"path":"/a","real":"/b"+}+}`
	stored := withLater(`{"format":1,"runs":[{"slot":1,"run":"a"+},` + kept + `]+}`)
	claim := backends.Claim{Key: backends.Key{Slot: 1}, Run: "c"}
	text, err := notes.SetLabel([]byte(stored), claim, "new", notes.WorkDir{})
	wantNote(t, text, err, `{"format":1,"runs":[`+kept+`,{"slot":1,"run":"c","label":"new"}]+}`)
}

func TestSkipsKeepUnknownFields(t *testing.T) {
	skips, _ := notes.DecodeSkips([]byte("1 7 1 42/0// 1798081201000 a=1 b=2 c=3 d=\n"))
	skips.Add(nil, at(0))
	wantNote(t, skips.Encode(), nil, "1 8 1 42/0// 1798081201000 a=1 b=2 c=3 d=")
}

func TestKnownFieldInOtherCaseIsNotWrittenTwice(t *testing.T) {
	text, err := decode(t, withLater(`{"format":1,"RUNS":3+}`)).Encode()
	wantNote(t, text, err, `{"format":1,"runs":3,"failures_in_a_row":0+}`)
}

func TestTextAfterTheObjectIsDamage(t *testing.T) {
	for _, text := range []string{`{"format":1}}`, `{"format":1} {}`, withLater(`{"format":1+}x`)} {
		if !decode(t, text).Damaged {
			t.Errorf("%q is not damaged", text)
		}
	}
}

func TestUnknownFieldsMakeNoNoteTooLong(t *testing.T) {
	fill := func(text string) string {
		return strings.Replace(text, "+", strings.Repeat("x", backends.MaxNoteBytes-len(text)), 1)
	}
	for _, stored := range []string{
		`{"format":1,"runs":1,"a":"+"}` + "\n",
		`{"format":1,"runs":1}` + "\n" + `{"run":"older","a":"+"}` + "\n",
	} {
		h := decode(t, fill(stored))
		h.AddMissing(record(1, 0, 0))
		text := encode(t, h)
		h = decode(t, text)
		if len(text) > backends.MaxNoteBytes || h.Runs != 2 || len(h.PastRuns("job")) == 0 {
			t.Errorf("%q grows to %d bytes, and counts %d runs", stored, len(text), h.Runs)
		}
	}
	skips, _ := notes.DecodeSkips([]byte(fill("1 9 a=+\n")))
	skips.Add(nil, at(0))
	wantNote(t, skips.Encode(), nil, "1 10")
}
