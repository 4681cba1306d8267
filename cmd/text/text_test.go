package text

import (
	"testing"
	"time"
)

func TestSpans(t *testing.T) {
	for d, want := range map[time.Duration]string{
		1234 * time.Microsecond: "1ms", 1290 * time.Millisecond: "1.2s", 5 * time.Minute: "5m", 3725 * time.Second: "1h2m", 50 * time.Hour: "2d2h",
	} {
		if got := Duration(d); got != want {
			t.Errorf("%v is %q, want %q", d, got, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for word, want := range map[string]string{
		"mysql://u:p@w@db": "mysql://u:***@db", "postgres://u%3Ap@db/x": "postgres://u:***@db/x",
		"u:p@tcp(db)/": "u:***@tcp(db)/", "mysql://u@db:1": "mysql://u@db:1", "a@b://c": "a@b://c",
	} {
		if got := Redact(word); got != want {
			t.Errorf("%q is %q, want %q", word, got, want)
		}
	}
}
