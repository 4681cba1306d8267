package postgres

import (
	"context"
	"fmt"

	"runlock/backends"
)

const tableCount = 4

// tables has the name of each table.
type tables struct{ lease, timeline, state, note string }

// tablesIn names the schema too, unless that is empty. The role's own search path never counts, or two roles
// could each have their own tables.
func tablesIn(schema string) tables {
	prefix := "runlock_"
	if schema != "" {
		prefix = quoteName(schema) + "." + prefix
	}
	return tables{lease: prefix + "lease", timeline: prefix + "timeline", state: prefix + "state", note: prefix + "note"}
}

func (t tables) all() []string { return []string{t.lease, t.timeline, t.state, t.note} }

// creationLock is the key of an advisory lock: "runlock" in ASCII. Without it, runs that make the tables at once would fail.
const creationLock = 0x72756e6c6f636b

// create is a stored format.
func (t tables) create() []string {
	return []string{
		"CREATE TABLE IF NOT EXISTS " + t.lease + ` (
  name    text COLLATE "C" NOT NULL,
  slot    smallint NOT NULL,
  run     text NOT NULL,
  tenant  text NOT NULL,
  fence   bigint NOT NULL,
  term_us bigint NOT NULL,
  expires timestamptz NOT NULL,
  PRIMARY KEY (name, slot)
)`,
		"CREATE TABLE IF NOT EXISTS " + t.timeline + ` (
  id       smallint PRIMARY KEY,
  timeline text NOT NULL,
  since    timestamptz
)`,
		"CREATE TABLE IF NOT EXISTS " + t.state + ` (
  name        text COLLATE "C" NOT NULL,
  slot        smallint NOT NULL,
  format      integer NOT NULL,
  run         text NOT NULL,
  host        text NOT NULL,
  username    text NOT NULL,
  pid         bigint NOT NULL,
  program     text NOT NULL,
  started     timestamptz NOT NULL,
  ended       timestamptz,
  exit_status bigint NOT NULL,
  window_used timestamptz,
  stop_run    text,
  stop_reason text,
  PRIMARY KEY (name, slot)
)`,
		"CREATE TABLE IF NOT EXISTS " + t.note + ` (
  name    text COLLATE "C" NOT NULL,
  kind    text NOT NULL,
  version bigint NOT NULL,
  body    bytea NOT NULL,
  PRIMARY KEY (name, kind)
)`,
	}
}

// writableSQL is the condition that the account can read and write the records and the notes.
func (t tables) writableSQL() string {
	return fmt.Sprintf("(SELECT bool_and(has_table_privilege(name, privilege)) "+
		"FROM (VALUES (%s), (%s)) AS t (name), (VALUES ('SELECT'), ('INSERT'), ('UPDATE')) AS p (privilege))",
		textValue(t.state), textValue(t.note))
}

// isKey is the condition for the row of a lock.
func isKey(key backends.Key) string {
	return fmt.Sprintf("name = %s AND slot = %d", textValue(key.Name), key.Slot)
}

// Erase leaves the lease's row, which is the lock that the caller holds. An ended lease shows in no listing.
func (b *backend) Erase(ctx context.Context, claim backends.Claim) error {
	statements := []string{"DELETE FROM " + b.tables.state + " WHERE " + isKey(claim.Key) + " AND " + b.holds(claim)}
	if claim.Slot == 1 {
		statements = append(statements, "DELETE FROM "+b.tables.note+" WHERE name = "+textValue(claim.Name)+" AND "+b.holds(claim))
	}
	_, err := b.write(ctx, statements...)
	return err
}
