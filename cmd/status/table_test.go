//go:build linux

package status_test

import (
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

func TestColumnsLineUpAfterWideNames(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	// The spaces bring each name to the ten columns of the widest, and add the gap.
	cells := []string{"plain       ", "夜間の集計  ", "🚀-ship     ", "🇯🇵          ", "cafe\u0301        ", "ﾊﾞｯｸｱｯﾌﾟ    "}
	for _, cell := range cells {
		bed.Run(t, "--dir", dir, "-n", strings.TrimSpace(cell), "true").Silent(0)
	}
	for _, format := range []string{"--history=false", "--history"} {
		table := "\n" + bed.Run(t, "status", "--dir", dir, format).Exited(0).Stdout
		for _, cell := range append(cells, "NAME        ") {
			_, rest, found := strings.Cut(table, "\n"+cell)
			if !found || strings.HasPrefix(rest, " ") {
				t.Errorf("the cell %q is not 12 columns wide in%s", cell, table)
			}
		}
	}
}
