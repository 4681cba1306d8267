package status

import (
	"cmp"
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
)

// A column is a part of a table whose rows are of type R.
type column[R any] struct {
	title string
	cell  func(R) string
	// hidden leaves the column out.
	hidden bool
	// shortened is true for the one column that gives way if the table is too wide.
	shortened bool
}

// A table lays out rows without keeping their cells, since a history may have a million.
type table[R any] struct {
	page    *page
	columns []column[R]
	widths  []int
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
	t.printCells(titles, health.OK)
	return t
}

func (t table[R]) fitPage() {
	excess := columnGap*(len(t.widths)-1) - pageWidth
	for _, width := range t.widths {
		excess += width
	}
	for i, c := range t.columns {
		if c.shortened {
			t.widths[i] = min(t.widths[i], max(minShortened, t.widths[i]-excess))
		}
	}
}

func (t table[R]) printRow(row R, v health.Verdict) {
	cells := make([]string, len(t.columns))
	for i, c := range t.columns {
		cells[i] = shorten(cmp.Or(text.Printable(c.cell(row)), "-"), t.widths[i])
	}
	t.printCells(cells, v)
}

func (t table[R]) printCells(cells []string, v health.Verdict) {
	last := len(cells) - 1
	for i, cell := range cells[:last] {
		cells[i] = padded(cell, t.widths[i]+columnGap)
	}
	t.page.printLine(strings.Join(cells, ""), v)
}

// shorten puts ".." for what it drops: the end of a host's domain, or else the middle of its own
// name, since the end of that tells similar hosts apart.
func shorten(host string, width int) string {
	const mark = ".."
	if columnsOf(host) <= width {
		return host
	}
	room := width - len(mark)
	for dot := strings.LastIndex(host, "."); dot > 0; dot = strings.LastIndex(host, ".") {
		host = host[:dot]
		if columnsOf(host) <= room {
			return host + mark
		}
	}
	tail := host
	letters := displaywidth.StringGraphemes(host)
	for columnsOf(tail) > room-room/2 && letters.Next() {
		tail = tail[len(letters.Value()):]
	}
	return displaywidth.TruncateString(host, room/2, "") + mark + tail
}
