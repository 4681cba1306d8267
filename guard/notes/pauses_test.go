package notes_test

import (
	"slices"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
)

func pause(host string, since, until int) notes.Pause {
	return notes.Pause{Host: host, Since: at(since), Until: at(until), By: "root@admin"}
}

func pausedHosts(p notes.Pauses) (hosts []string) {
	for _, pause := range p.Current {
		hosts = append(hosts, pause.Host)
	}
	return hosts
}

func TestPauseReplacesThoseThatItIncludes(t *testing.T) {
	var p notes.Pauses
	for _, host := range []string{"", "web1.dc1", "web1.dc2", "web2", "WEB1", "web2.dc1"} {
		p.Begin(pause(host, 0, 10))
	}
	if got := pausedHosts(p); !slices.Equal(got, []string{"", "web2", "WEB1", "web2.dc1"}) {
		t.Errorf("paused are %q", got)
	}
}

func TestPauseThatIsProlongedKeepsItsBeginning(t *testing.T) {
	var p notes.Pauses
	p.Begin(pause("", 0, 10))
	p.Begin(pause("", 5, 30))
	if !slices.Equal(p.Current, []notes.Pause{pause("", 0, 30)}) || len(p.Ended) > 0 {
		t.Errorf("got %+v", p)
	}
}

func TestResumeFreesNoOtherHost(t *testing.T) {
	for host, want := range map[string][]string{
		"web1.dc1": {"", "web1.dc2", "web2"},
		"web1":     {"", "web2"},
		"web2.dc1": {"", "web1.dc1", "web1.dc2", "web2"},
		"":         nil,
	} {
		var p notes.Pauses
		for _, paused := range []string{"", "web1.dc1", "web1.dc2", "web2"} {
			p.Begin(pause(paused, 0, 10))
		}
		p.Resume(host, at(5))
		if got := pausedHosts(p); !slices.Equal(got, want) {
			t.Errorf("after resuming %q, paused are %q", host, got)
		}
	}
}

func TestEndOfAPauseOfAllHostsIsRemembered(t *testing.T) {
	const running = `{"format":1,"pauses":[` +
		`{"until":"2026-12-24T00:10:00Z","by":"root@admin","since":"2026-12-24T00:00:00Z"},` +
		`{"until":"2026-12-24T00:10:00Z","host":"db1","by":"root@admin","since":"2026-12-24T00:00:00Z"}]}`
	for now, until := range map[time.Time]string{at(5): "00:05", at(20): "00:10"} {
		p, err := notes.DecodePauses("job", backends.Note{Text: []byte(running)}, now)
		if err != nil {
			t.Fatal(err)
		}
		p.Resume("", now)
		want := `{"format":1,"pauses":[],` +
			`"ended":[{"since":"2026-12-24T00:00:00Z","until":"2026-12-24T` + until + `:00Z"}]}` + "\n"
		if text, err := p.Encode(); err != nil || string(text) != want {
			t.Errorf("resumed at %v: got %s, %v", now, text, err)
		}
	}
}

func TestOnlyTheLastEndedPausesAreKept(t *testing.T) {
	var p notes.Pauses
	for i := range 20 {
		p.Begin(pause("", 2*i, 100))
		p.Resume("", at(2*i+1))
	}
	if len(p.Ended) != 8 || p.Ended[7] != (notes.Span{Since: at(38), Until: at(39)}) {
		t.Errorf("got %+v", p.Ended)
	}
}
