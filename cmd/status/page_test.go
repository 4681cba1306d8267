package status

import (
	"maps"
	"strings"
	"testing"
	"time"

	"runlock/cmd/text"
)

func TestRelativeTimes(t *testing.T) {
	p := page{now: time.Now()}
	for age, want := range map[time.Duration]string{
		0: "0s ago", 200 * time.Second: "3m ago", 90 * time.Minute: "90m ago", 26 * time.Hour: "26h ago",
		400 * text.Day: "400d ago", -5 * time.Hour: "in 5h",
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
		"東京の計算機一号": "東京..一号", "a東京の計算機1": "a東..機1", "東京一号.example": "東京一号..",
	} {
		if got := shortenHost(host, 10); got != want {
			t.Errorf("%q is %q, want %q", host, got, want)
		}
	}
}

func TestWrapping(t *testing.T) {
	for words, want := range map[string]string{
		"ab cd": "ab cd", "ab cd ef": "ab cd|ef", "a bcdef": "a|bcdef", "äääääääääää b": "äääää|äääää|ä b",
		"夜間の集計": "夜間|の集|計", "夜間 ab": "夜間|ab", "a夜間 b": "a夜間|b", "abcde\u0301f": "abcde\u0301|f", "abcd🇯🇵": "abcd|🇯🇵",
	} {
		if got := strings.Join(wrapText(words, 5), "|"); got != want {
			t.Errorf("%q is %q, want %q", words, got, want)
		}
	}
}

func TestShortenedNamesDiffer(t *testing.T) {
	const eu, us = "customer-nightly-eu-backup-and-verify", "customer-nightly-us-backup-and-verify"
	got := shortenNames([]string{eu, us, "db", "preview-of-a-long-branch"}, 16)
	want := map[string]string{eu: "..tly-eu-backu..", us: "..tly-us-backu..", "preview-of-a-long-branch": "preview..-branch"}
	if !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestNamesThatNoShorteningTellsApartStayWhole(t *testing.T) {
	const eu1, eu2, us = "nightly-eu-cluster-number-1-verify", "nightly-eu-cluster-number-2-verify", "nightly-us-cluster-number-1-verify"
	got := shortenNames([]string{eu1, eu2, us}, 16)
	if want := map[string]string{us: "..tly-us-clust.."}; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
