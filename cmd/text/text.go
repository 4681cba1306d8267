// Package text words durations, times, holders and pauses, and makes foreign text safe to print. The
// messages of cmd and the reports of status share it, so that both say a thing in the same way.
package text

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"runlock/backends"
	"runlock/guard"
	"runlock/guard/notes"
	"runlock/internal/limit"
	"runlock/internal/zone"
)

// Printable escapes whatever a terminal might act on. Names, records and servers' messages are all
// someone else's text.
func Printable(text string) string {
	needsEscape := func(r rune) bool { return !unicode.IsGraphic(r) }
	if !strings.ContainsFunc(text, needsEscape) && utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// maxLineBytes has room for the longest name and the longest cure. Only a huge value is cut.
const maxLineBytes = 4 << 10

// Line makes a whole message printable, and cuts it if it is huge.
func Line(text string) string { return Printable(limit.ShortenTo(maxLineBytes, text)) }

// Redact hides what would be the password if a misplaced argument were a database's source.
func Redact(word string) string {
	if before, _, found := strings.Cut(word, "password="); found {
		word = before + "password=***"
	}
	at := strings.LastIndexByte(word, '@')
	start := 0
	if scheme := strings.Index(word, "://"); scheme >= 0 && scheme == strings.IndexByte(word, ':') {
		start = scheme + len("://")
	}
	if at < start {
		return word
	}
	account := strings.NewReplacer("%3A", ":", "%3a", ":").Replace(word[start:at])
	user, _, hasPassword := strings.Cut(account, ":")
	if !hasPassword {
		return word
	}
	return word[:start] + user + ":***" + word[at:]
}

// Day is the largest unit in which a duration is shown.
const Day = 24 * time.Hour

// Duration gives a duration in its two largest units.
func Duration(d time.Duration) string {
	switch {
	case d == guard.Month:
		return "month"
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Truncate(100 * time.Millisecond).String()
	case d < time.Hour:
		return twoUnits(d, time.Minute, "m", time.Second, "s")
	case d < Day:
		return twoUnits(d, time.Hour, "h", time.Minute, "m")
	}
	return twoUnits(d, Day, "d", time.Hour, "h")
}

func twoUnits(d, large time.Duration, largeName string, small time.Duration, smallName string) string {
	text := strconv.Itoa(int(d/large)) + largeName
	if rest := int(d % large / small); rest > 0 {
		text += strconv.Itoa(rest) + smallName
	}
	return text
}

// Holder gives what is known, as in "backup.sh (pid 412, root on db1, for 3h5m)".
func Holder(s backends.LockStatus) string {
	who := s.Who()
	var details []string
	if who.PID != 0 {
		details = append(details, fmt.Sprint("pid ", who.PID))
	}
	if s.Unrecorded.Session != 0 {
		details = append(details, fmt.Sprint("session ", s.Unrecorded.Session))
	}
	if who.Host != "" {
		details = append(details, strings.TrimSpace(who.User+" on "+who.Host))
	}
	if age := s.Age(); age > 0 {
		details = append(details, "for "+Duration(age))
	}
	if s.IsReader() || s.Unrecorded.Shared {
		details = append(details, "shared")
	}
	if s.Label != "" {
		details = append(details, "label "+strconv.Quote(s.Label))
	}
	program := cmp.Or(who.Program, "another process")
	if len(details) == 0 {
		return program
	}
	return program + " (" + strings.Join(details, ", ") + ")"
}

// LocalTime names the zone, since a schedule or the reader of an alert may have another.
func LocalTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return InLocalZone(t).Format(time.DateTime + " MST")
}

// InLocalZone gives UTC if TZ is not understood, as date(1) does.
func InLocalZone(t time.Time) time.Time {
	local, _ := localZone()
	return t.In(local)
}

var localZone = sync.OnceValues(zone.FromTZ)

// Pause reads as in "paused on web1 until 2026-12-26 10:00:00 UTC by root@admin: new disk".
func Pause(p notes.Pause) string {
	text := "paused"
	if p.All {
		text += " with --all"
	}
	if p.Host != "" {
		text += " on " + p.Host
	}
	text += " until " + LocalTime(p.Until) + " by " + p.By
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

// End reads as in "exit 124 (max-time)".
func End(r notes.PastRun) string {
	switch {
	case r.Running:
		return "still running"
	case r.Ended.IsZero():
		return "no end recorded"
	case r.StoppedBy != "":
		return fmt.Sprintf("exit %d (%s, by %s)", r.Exit, r.Stopped, r.StoppedBy)
	case r.Stopped != "":
		return fmt.Sprintf("exit %d (%s)", r.Exit, r.Stopped)
	}
	return Exit(r.Exit)
}

// fatalSignals have the same numbers on every Unix. A shell or runlock adds 128 to make an exit status of one.
// Others are left out, since programs also exit with those statuses by themselves, as git does with 129.
var fatalSignals = map[int]string{6: "ABRT", 9: "KILL", 11: "SEGV", 15: "TERM"}

// Exit reads as in "exit 2" or "killed (KILL)".
func Exit(status int) string {
	if name, ok := fatalSignals[status-128]; ok {
		return "killed (" + name + ")"
	}
	return fmt.Sprint("exit ", status)
}

// QuoteWord gives a word as it is typed to a shell.
func QuoteWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@"
	switch {
	case word != "" && strings.Trim(word, plain) == "":
		return word
	case Printable(word) != word: // plain quotes would need the raw characters, which a message never has
		quoted := strconv.Quote(word)
		return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
