//go:build linux

package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

func TestEachMissingRightStartsNoJob(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	c.run("true").Silent(0)
	for _, table := range []string{"state", "lease", "note", "timeline"} {
		for _, right := range []string{"SELECT", "INSERT", "UPDATE"} {
			c.Exec(t, fmt.Sprintf("REVOKE %s ON %s.runlock_%s FROM %[2]s", right, c.User, table))
			refusal := c.run("-q", "--ignore-pause", "echo", "ran").Complained(125, "GRANT")
			_, statements, _ := strings.Cut(refusal.Stderr, "status: ")
			c.Exec(t, statements)
			c.run("echo", "ran").Printed("ran\n")
		}
	}
}

func TestPausesThatCannotBeReadAreAnOutage(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	c.run("true").Silent(0)
	end := c.Session(t, "BEGIN; LOCK "+c.User+".runlock_note")
	c.run("-q", "echo", "ran").Complained(125, "locked runlock's tables")
	waiter := c.start("-v", "-w", "forever", "true")
	waiter.AwaitStderr("riding out an outage")
	end()
	waiter.Wait().Exited(0)
}

func TestRowThatIsTooLongGetsOneLine(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	c.run("true").Silent(0)
	c.Exec(t, "UPDATE "+c.User+".runlock_note SET body = convert_to(repeat('x', 20000000), 'UTF8')")
	c.run("echo", "ran").Complained(125, "history", "over 1 MiB")
	c.Exec(t, "DELETE FROM "+c.User+".runlock_note; UPDATE "+c.User+".runlock_lease SET tenant = repeat('x', 20000000)")
	c.run("echo", "ran").Complained(125, "over 3 MiB")
	c.status().Complained(125, "over 3 MiB")
}
