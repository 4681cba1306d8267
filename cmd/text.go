package cmd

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

// printable escapes whatever a terminal might act on. Names, records and servers' messages are all
// someone else's text.
func printable(text string) string {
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

func needsEscape(r rune) bool { return !unicode.IsGraphic(r) }

// maxLineBytes has room for the longest name and the longest cure. Only a huge value is cut.
const maxLineBytes = 4 << 10

// printableLine makes a whole message printable, and cuts it if it is huge.
func printableLine(text string) string { return printable(limit.ShortenTo(maxLineBytes, text)) }

// redact hides what would be the password if a misplaced argument were a database's source.
func redact(word string) string {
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

// formatDuration gives a duration in its two largest units.
func formatDuration(d time.Duration) string {
	switch {
	case d == guard.Month:
		return "month"
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Truncate(100 * time.Millisecond).String()
	case d < time.Hour:
		return twoUnits(d, time.Minute, "m", time.Second, "s")
	case d < day:
		return twoUnits(d, time.Hour, "h", time.Minute, "m")
	}
	return twoUnits(d, day, "d", time.Hour, "h")
}

// roughDuration gives a duration in one unit, rounded down. It stays with a unit up to two of the next,
// so that a daily job's "26h" is not "1d".
func roughDuration(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return strconv.Itoa(int(d/time.Second)) + "s"
	case d < 2*time.Hour:
		return strconv.Itoa(int(d/time.Minute)) + "m"
	case d < 2*day:
		return strconv.Itoa(int(d/time.Hour)) + "h"
	}
	return strconv.Itoa(int(d/day)) + "d"
}

func twoUnits(d, large time.Duration, largeName string, small time.Duration, smallName string) string {
	text := strconv.Itoa(int(d/large)) + largeName
	if rest := int(d % large / small); rest > 0 {
		text += strconv.Itoa(rest) + smallName
	}
	return text
}

// describeHolder gives what is known, as in "backup.sh (pid 412, root on db1, for 3h5m)".
func describeHolder(s backends.LockStatus) string {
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
		details = append(details, "for "+formatDuration(age))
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

func heldBy(holders []backends.LockStatus) string { return "held by " + describeHolders(holders) }

// describeHolders names the oldest of the holders, if they were looked up.
func describeHolders(holders []backends.LockStatus) string {
	switch len(holders) {
	case 0:
		return "another process"
	case 1:
		return describeHolder(holders[0])
	}
	return fmt.Sprintf("%s and %d more", describeHolder(holders[0]), len(holders)-1)
}

// localTime names the zone, since a schedule or the reader of an alert may have another.
func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return inLocalZone(t).Format(time.DateTime + " MST")
}

// inLocalZone gives UTC if TZ is not understood, as date(1) does.
func inLocalZone(t time.Time) time.Time {
	local, _ := localZone()
	return t.In(local)
}

var localZone = sync.OnceValues(zone.FromTZ)

// describePause reads as in "paused on web1 until 2026-12-26 10:00:00 UTC by root@admin: new disk".
func describePause(p notes.Pause) string {
	text := "paused"
	if p.All {
		text += " with --all"
	}
	if p.Host != "" {
		text += " on " + p.Host
	}
	text += " until " + localTime(p.Until) + " by " + p.By
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

// describeEnd reads as in "exit 124 (max-time)".
func describeEnd(r notes.PastRun) string {
	switch {
	case r.Running:
		return "still running"
	case r.Ended.IsZero():
		return "no end recorded"
	case r.Stopped != "":
		return fmt.Sprintf("exit %d (%s)", r.Exit, r.Stopped)
	}
	return fmt.Sprint("exit ", r.Exit)
}

// quoteWord gives a word as it is typed to a shell.
func quoteWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@"
	switch {
	case word != "" && strings.Trim(word, plain) == "":
		return word
	case printable(word) != word: // plain quotes would need the raw characters, which a message never has
		quoted := strconv.Quote(word)
		return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
