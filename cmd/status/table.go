package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"

	"runlock/cmd/text"
	"runlock/guard/health"
)

// The tables are for people. Programs use --json, so the layout may change.

const (
	columnGap = 2
	// minShortened is the width that a column of hosts keeps, however long the locks' names are.
	minShortened = 8
	// minName is the width that names keep on a narrow terminal.
	minName = 14
	cutMark = ".."
)

// A column is a part of a table whose rows are of type R.
type column[R any] struct {
	title string
	cell  func(R) string
	// hidden leaves the column out.
	hidden bool
	// shortened is true for the one column that gives way if the table is too wide.
	shortened bool
	// isName is true for the column that gives way next, but only on a terminal. A script may read it.
	isName bool
}

// A table lays out rows without keeping their cells, since a history may have a million.
type table[R any] struct {
	page    *page
	columns []column[R]
	widths  []int
	// shortNames has what is shown for each name that is too long.
	shortNames map[string]string
}

// startTable measures the rows, and prints the titles.
func startTable[R any](p *page, columns []column[R], rows []R) table[R] {
	t := table[R]{page: p}
	t.columns = slices.DeleteFunc(columns, func(c column[R]) bool { return c.hidden })
	var titles []string
	for _, c := range t.columns {
		titles = append(titles, c.title)
		t.widths = append(t.widths, len(c.title))
	}
	for _, row := range rows {
		for i, c := range t.columns {
			t.widths[i] = max(t.widths[i], columnsOf(text.Printable(c.cell(row))))
		}
	}
	t.fitPage()
	for i, c := range t.columns {
		if c.isName && p.terminalWidth > 0 {
			names := map[string]bool{}
			for _, row := range rows {
				names[text.Printable(c.cell(row))] = true
			}
			t.shortNames = shortenNames(slices.Sorted(maps.Keys(names)), t.widths[i])
		}
	}
	t.printCells(titles, health.OK)
	return t
}

func (t table[R]) fitPage() {
	for i, c := range t.columns {
		if c.shortened {
			t.narrow(i, minShortened, pageWidth)
		}
	}
	for i, c := range t.columns {
		if c.isName && t.page.terminalWidth > 0 {
			t.narrow(i, minName, t.page.terminalWidth)
		}
	}
}

// narrow takes from a column what the table has too much.
func (t table[R]) narrow(column, least, room int) {
	excess := columnGap*(len(t.widths)-1) - room
	for _, width := range t.widths {
		excess += width
	}
	t.widths[column] = min(t.widths[column], max(least, t.widths[column]-excess))
}

func (t table[R]) printRow(row R, v health.Verdict) {
	cells := make([]string, len(t.columns))
	for i, c := range t.columns {
		cell := cmp.Or(text.Printable(c.cell(row)), "-")
		if c.isName {
			cells[i] = cmp.Or(t.shortNames[cell], cell)
		} else {
			cells[i] = shortenHost(cell, t.widths[i])
		}
	}
	t.printCells(cells, v)
}

func (t table[R]) printCells(cells []string, v health.Verdict) {
	last := len(cells) - 1
	for i, cell := range cells[:last] {
		cells[i] = padded(cell, t.widths[i]) + strings.Repeat(" ", columnGap)
	}
	t.page.printLine(strings.Join(cells, ""), v)
}

// shortenHost puts ".." for what it drops: the end of a host's domain, or else the middle of its own
// name, since the end of that tells similar hosts apart.
func shortenHost(host string, width int) string {
	if columnsOf(host) <= width {
		return host
	}
	for dot := strings.LastIndex(host, "."); dot > 0; dot = strings.LastIndex(host, ".") {
		host = host[:dot]
		if columnsOf(host+cutMark) <= width {
			return host + cutMark
		}
	}
	return withoutMiddle(host, width)
}

// shortenNames drops the middle of each name that is too long. Names that would then look alike lose the start
// that they have in common too, and stay whole if that does not help. The names must be in order.
func shortenNames(names []string, width int) map[string]string {
	alike := map[string][]string{}
	for _, name := range names {
		if columnsOf(name) > width {
			short := withoutMiddle(name, width)
			alike[short] = append(alike[short], name)
		}
	}
	shown := map[string]string{}
	for short, group := range alike {
		first, last := []rune(group[0]), []rune(group[len(group)-1])
		common := 0
		for common < min(len(first), len(last)) && first[common] == last[common] {
			common++
		}
		for _, name := range group {
			shown[name] = short
			if len(group) > 1 {
				rest := cutMark + string([]rune(name)[max(0, common-width/4):])
				shown[name] = displaywidth.TruncateString(rest, width, cutMark)
			}
		}
	}
	uses := map[string]int{}
	for _, short := range shown {
		uses[short]++
	}
	maps.DeleteFunc(shown, func(_, short string) bool { return uses[short] > 1 })
	return shown
}

func withoutMiddle(name string, width int) string {
	room := width - len(cutMark)
	tail := name
	letters := displaywidth.StringGraphemes(name)
	for columnsOf(tail) > room-room/2 && letters.Next() {
		tail = tail[len(letters.Value()):]
	}
	return displaywidth.TruncateString(name, room/2, "") + cutMark + tail
}
