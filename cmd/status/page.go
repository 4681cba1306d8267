package status

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/clipperhouse/displaywidth"
	"golang.org/x/term"

	"runlock/cmd/text"
	"runlock/guard/health"
	"runlock/internal/clock"
)

const pageWidth = 80

// colours has the terminal's code for each verdict that should stand out.
var colours = map[health.Verdict]string{
	health.Warning:  "\x1b[33m",   // yellow
	health.Unknown:  "\x1b[35m",   // magenta
	health.Critical: "\x1b[1;31m", // bold red
}

// A page is stdout, for a person to read.
type page struct {
	out           *bufio.Writer // Flush returns the first error of any write
	coloured      bool
	terminalWidth int       // zero if stdout is no terminal
	now           time.Time // one for all rows, so that a cell stays as wide as it was measured
}

func newPage() *page {
	wanted := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	p := &page{out: bufio.NewWriter(os.Stdout), coloured: wanted && stdoutTakesColour(), now: clock.Now()}
	width, _, err := term.GetSize(int(syscall.Stdout)) //nolint:unconvert // it is a handle on Windows
	if err == nil {
		p.terminalWidth = cmp.Or(width, pageWidth)
	}
	return p
}

func (p *page) printLine(line string, v health.Verdict) {
	line = text.Printable(line)
	if colour := colours[v]; p.coloured && colour != "" {
		line = colour + line + "\x1b[0m" // back to plain
	}
	_, _ = fmt.Fprintln(p.out, line)
}

// printWrapped prints text after a label, and goes on in lines that are indented as far.
func (p *page) printWrapped(label, words string, v health.Verdict) {
	for _, line := range wrapText(text.Printable(words), pageWidth-len(label)) {
		p.printLine(label+line, v)
		label = strings.Repeat(" ", len(label))
	}
}

// wrapText breaks lines at spaces, and within a word only if that is longer than a line. Like all
// widths here, this one is in a terminal's columns, of which 夜 takes two.
func wrapText(words string, width int) (lines []string) {
	for columnsOf(words) > width {
		end := strings.LastIndex(displaywidth.TruncateString(words, width+1, ""), " ")
		if end <= 0 {
			end = len(displaywidth.TruncateString(words, width, ""))
		}
		lines = append(lines, words[:end])
		words = strings.TrimPrefix(words[end:], " ")
	}
	return append(lines, words)
}

func padded(words string, width int) string {
	return words + strings.Repeat(" ", max(0, width-columnsOf(words)))
}

// relative reads as in "3m ago" or "in 26h".
func (p *page) relative(t time.Time) string {
	switch {
	case t.IsZero():
		return ""
	case t.After(p.now):
		return "in " + roughDuration(t.Sub(p.now))
	}
	return roughDuration(p.now.Sub(t)) + " ago"
}

// exact reads as in "2026-12-26 10:00:00 UTC (3m ago)".
func (p *page) exact(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return text.LocalTime(t) + " (" + p.relative(t) + ")"
}

// exactInTable is exact without the zone, for which a row has no room.
func (p *page) exactInTable(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return text.InLocalZone(t).Format(time.DateTime) + " (" + p.relative(t) + ")"
}

// roughDuration gives a duration in one unit, rounded down. It stays with a unit up to two of the next,
// so that a daily job's "26h" is not "1d".
func roughDuration(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return strconv.Itoa(int(d/time.Second)) + "s"
	case d < 2*time.Hour:
		return strconv.Itoa(int(d/time.Minute)) + "m"
	case d < 2*text.Day:
		return strconv.Itoa(int(d/time.Hour)) + "h"
	}
	return strconv.Itoa(int(d/text.Day)) + "d"
}

// columnsOf returns how wide a text is on a terminal. Unicode joins the sound marks of half-width katakana to
// their letter, but terminals give each a column.
func columnsOf(words string) int {
	return displaywidth.String(words) + strings.Count(words, "\uff9e") + strings.Count(words, "\uff9f")
}
