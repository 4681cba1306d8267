package acquire_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/internal/test/guardtest"
)

func TestHolderInAnotherDirectory(t *testing.T) {
	shop, blog := notes.WorkDir{Path: "/shop", Real: "/shop"}, notes.WorkDir{Path: "/blog", Real: "/blog"}
	thisHost, _ := os.Hostname()
	const never = 24 * time.Hour
	for _, c := range []struct {
		name, host     string
		dir            notes.WorkDir
		told, released time.Duration // when the holder stores its directory, and when it leaves
		want           string
		after          time.Duration
	}{
		{"same directory", thisHost, blog, 0, never, "skips", 0},
		{"other host", "elsewhere", shop, 0, never, "skips", 0},
		{"leaves", thisHost, shop, 0, 20 * time.Second, "runs", 20 * time.Second},
		{"has only just started", thisHost, shop, time.Second, 20 * time.Second, "runs", 20 * time.Second},
		{"never tells", thisHost, shop, never, never, "skips", 5 * time.Second},
		{"stays", thisHost, shop, 0, never, "fails", time.Minute},
	} {
		guardtest.Run(t, c.name, func(t *testing.T) {
			b, holder, begun := guardtest.New(), guardtest.Claim("old"), time.Now()
			b.Give(holder)
			b.SetRecord(backends.Record{Claim: holder, Process: backends.Process{Host: c.host, PID: -1, Started: begun}})
			text, _ := notes.SetLabel(nil, holder, "", c.dir)
			defer time.AfterFunc(c.told, func() { b.SetNote(backends.LabelsNote, text) }).Stop()
			defer time.AfterFunc(c.released, b.Drop).Stop()

			_, err := host{}.acquire(t, b, flags{dir: blog})
			got := "runs"
			switch {
			case errors.Is(err, backends.ErrBusy):
				got = "skips"
			case err != nil && strings.Contains(err.Error(), "-n"):
				got = "fails"
			case err != nil:
				t.Fatal(err)
			}
			if took := time.Since(begun); got != c.want || took.Truncate(time.Second) != c.after {
				t.Errorf("the run %s after %v", got, took)
			}
		})
	}
}
