package cmd

import (
	"strings"
	"testing"
	"time"
)

func TestSpans(t *testing.T) {
	for d, want := range map[time.Duration]string{
		1234 * time.Microsecond: "1ms", 1290 * time.Millisecond: "1.2s", 5 * time.Minute: "5m", 3725 * time.Second: "1h2m", 50 * time.Hour: "2d2h",
	} {
		if got := formatDuration(d); got != want {
			t.Errorf("%v is %q, want %q", d, got, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for word, want := range map[string]string{
		"mysql://u:p@w@db": "mysql://u:***@db", "postgres://u%3Ap@db/x": "postgres://u:***@db/x",
		"u:p@tcp(db)/": "u:***@tcp(db)/", "mysql://u@db:1": "mysql://u@db:1", "a@b://c": "a@b://c",
	} {
		if got := redact(word); got != want {
			t.Errorf("%q is %q, want %q", word, got, want)
		}
	}
}

func TestRelativeTimes(t *testing.T) {
	p := page{now: time.Now()}
	for age, want := range map[time.Duration]string{
		0: "0s ago", 200 * time.Second: "3m ago", 90 * time.Minute: "90m ago", 26 * time.Hour: "26h ago",
		400 * day: "400d ago", -5 * time.Hour: "in 5h",
	} {
		if got := p.relative(p.now.Add(-age)); got != want {
			t.Errorf("%v is %q, want %q", age, got, want)
		}
	}
}

func TestShortenedHostsStayApart(t *testing.T) {
	for host, want := range map[string]string{
		"web1.dc1.x": "web1.dc1.x", "web1.dc1.example.com": "web1.dc1..", "web100.dc1.example.com": "web100..",
		"ip-10-0-12-134.ec2.internal": "ip-1..-134", "ääääääääääää1": "ääää..äää1", ".............": "..........",
	} {
		if got := shorten(host, 10); got != want {
			t.Errorf("%q is %q, want %q", host, got, want)
		}
	}
}

func TestWrapping(t *testing.T) {
	for text, want := range map[string]string{
		"ab cd": "ab cd", "ab cd ef": "ab cd|ef", "a bcdef": "a|bcdef", "äääääääääää b": "äääää|äääää|ä b",
	} {
		if got := strings.Join(wrapText(text, 5), "|"); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}
