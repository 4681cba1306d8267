package notes_test

import (
	"testing"

	"runlock/guard/notes"
)

// BenchmarkRewriteFullHistory does what each run does when it ends.
func BenchmarkRewriteFullHistory(b *testing.B) {
	var full notes.History
	for i := range notes.KeptRuns {
		full.AddMissing(record(1, i, 0))
	}
	text, _ := full.Encode()
	last := record(1, notes.KeptRuns, 0)
	b.ReportAllocs()
	for b.Loop() {
		h, _ := notes.DecodeHistory(text)
		h.MarkCounted(last)
		h.Add(notes.EntryOf(last, ""))
		if _, err := h.Encode(); err != nil {
			b.Fatal(err)
		}
	}
}
