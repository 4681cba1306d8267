//go:build linux && mysql

// These tests need what MySQL has and MariaDB lacks, so only make test-full builds them.

package mysql_test

import (
	"slices"
	"testing"
	"unicode/utf8"

	"runlock/backends/mysql"
	"runlock/internal/test/bed"
)

// on returns the same client on a server that it reaches through its socket.
func (c *client) on(server *bed.Server) *client {
	moved := c.via(c.User + ":" + bed.Password + "@unix(" + server.Socket + ")/")
	moved.Server = server
	return moved
}

func TestGroupReplication(t *testing.T) {
	t.Parallel()
	group := bed.NewGroup(t)
	primary := group.Members[0]
	c := newClient(t, primary).on(primary)
	c.run("echo", "ran").Printed("ran\n")
	c.run("--state-db", "runlokc", "true").Complained(125, "GRANT")

	c = c.leased("12s")
	first, job := c.hold(bed.Stubborn, "--grace", "1h")
	c.awaitRenewals(2)
	group.CutOffFirst(t)
	elected := bed.AwaitPrimary(t, group.Members[1:]...)
	c.on(elected).run("-w", "60", "-c", job.Witness()).Printed(bed.Alone)
	first.Wait().Complained(123, "lost lock", "could not be renewed")

	if primary.Int(t, "SELECT @@read_only") != 0 {
		t.Fatal("the old primary has turned read-only, so the test shows nothing")
	}
	c.name = bed.Unique("job")
	c.run("echo", "ran").Complained(125)
}

func TestWaitOutlastsOfflineMode(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t))
	release := c.Session(t, "DO GET_LOCK(?, 0)", c.name)
	waiter := c.start("-v", "-w", "forever", "true")
	c.AwaitWaiters(t, 1)
	before := c.Counter(t, "Connections")
	c.Exec(t, "SET GLOBAL offline_mode = ON")
	bed.Await(t, "some refused logins", func() bool { return !waiter.Running() || c.Counter(t, "Connections") > before+3 })
	c.Exec(t, "SET GLOBAL offline_mode = OFF")
	release()
	waiter.Wait().Exited(0)
}

func TestOtherCasesHasAllThatTheServerFolds(t *testing.T) {
	c := onSharedServer(t)
	var letters []rune
	for letter := rune(1); letter <= 0xFFFF; letter++ { // a key has no others
		if utf8.ValidRune(letter) {
			letters = append(letters, letter)
		}
	}
	var folded string
	bed.Must(t, c.Admin.QueryRow("SELECT "+mysql.FoldedOnMySQL, []byte(string(letters))).Scan(&folded))
	lowered := []rune(folded)
	if len(lowered) != len(letters) {
		t.Fatalf("%d letters were folded into %d", len(letters), len(lowered))
	}
	alike := map[rune][]rune{}
	for i, letter := range letters {
		for _, other := range alike[lowered[i]] {
			if !slices.Contains(mysql.OtherCases(letter), other) || !slices.Contains(mysql.OtherCases(other), letter) {
				t.Errorf("the server folds %#U together with %#U", letter, other)
			}
		}
		alike[lowered[i]] = append(alike[lowered[i]], letter)
	}
}
