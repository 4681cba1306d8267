package postgres

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"runlock/backends"
	"runlock/backends/internal/filename"
)

// leaseSQL selects the leases of a name, or of all names if it is empty.
func (b *backend) leaseSQL(name string) string {
	// Not now(), which is when the transaction began, and so is stale after a wait for a lock.
	query := "SELECT name, slot, run, tenant, fence, term_us, " + micros("expires") + ", " +
		micros("expires - clock_timestamp()") + " FROM " + b.tables.lease
	if name != "" {
		query += " WHERE name = " + textValue(name)
	}
	return query
}

func scanLease(r row) (l backends.Lease) {
	l.Name = r.text()
	l.Slot = int(r.number())
	l.Run = backends.RunID(r.text())
	l.ProcessID = r.text()
	l.Fence = uint64(r.number())
	l.Term = r.duration()
	l.Expires = r.time()
	l.Left = r.duration()
	return l
}

// PutLease refuses a newcomer whose account could not record its run. It also refuses newcomers for one lease
// after a promotion. A standby that lagged may lack the lease of a run whose job is still going.
// In that time the run either writes its lease again, or stops its job.
func (b *backend) PutLease(ctx context.Context, lease, over backends.Lease) error {
	wait, allowed := "interval '0'", "true"
	if !b.isHolding(lease.Claim) {
		wait, allowed = b.promotionWaitSQL(lease), b.tables.writableSQL()
	}
	sent := time.Now()
	rows, err := b.commit(ctx, transaction{
		heedsReadOnly: true,
		notesFailover: true,
		statements:    []string{b.putSQL(lease, over, wait, allowed)},
	})
	if err != nil {
		return err
	}
	written, remaining, hasRights := rows[0].number(), rows[0].duration(), rows[0].flag()
	switch {
	case !hasRights:
		return b.errLacksRights(ctx)
	case remaining > 0:
		return &backends.FailoverWait{Left: remaining}
	case written == 0:
		return backends.ErrBusy
	}
	b.setHeldUntil(lease.Claim, sent.Add(lease.Term))
	return nil
}

func (b *backend) errLacksRights(ctx context.Context) error {
	const message = "the account may not read and write all of runlock's tables"
	return b.explainAccess(ctx, &pgconn.PgError{Code: insufficientPrivilege, Message: message})
}

// Probe sends the statement that takes a lease, with a condition that never holds.
func (b *backend) Probe(ctx context.Context, key backends.Key) error {
	if err := filename.RefusePath(key.Name); err != nil {
		return err
	}
	noPut := b.putSQL(backends.Lease{Claim: backends.Claim{Key: key}}, backends.Lease{}, "interval '1 s'", b.tables.writableSQL())
	rows, err := b.commit(ctx, transaction{heedsReadOnly: true, notesFailover: true, statements: []string{noPut}})
	if err != nil {
		return err
	}
	if _, _, hasRights := rows[0].number(), rows[0].duration(), rows[0].flag(); !hasRights {
		return b.errLacksRights(ctx)
	}
	return nil
}

// putSQL writes the lease if the condition allowed holds, and no time is left to wait. It selects the number
// of rows written, that time, and that condition.
func (b *backend) putSQL(lease, over backends.Lease, wait, allowed string) string {
	expires := "clock_timestamp() + " + intervalOf(fmt.Sprint(lease.Term.Microseconds()))
	newRow := fmt.Sprintf("%s, %d, %s, %s, %d, %d, %s", textValue(lease.Name), lease.Slot,
		textValue(lease.Run), textValue(lease.ProcessID), lease.Fence, lease.Term.Microseconds(), expires)
	isOver := fmt.Sprintf("l.run = %s AND l.fence = %d AND l.expires = %s",
		textValue(over.Run), over.Fence, timeValue(over.Expires))
	return `WITH wait AS (SELECT ` + wait + ` AS remaining, ` + allowed + ` AS allowed), put AS (
  INSERT INTO ` + b.tables.lease + ` AS l (name, slot, run, tenant, fence, term_us, expires)
  SELECT ` + newRow + ` FROM wait WHERE allowed AND remaining <= interval '0'
  ON CONFLICT (name, slot) DO UPDATE SET run = excluded.run, tenant = excluded.tenant, fence = excluded.fence,
    term_us = excluded.term_us, expires = ` + expires + `
  WHERE l.run = excluded.run OR (` + isOver + `)
  RETURNING 1
) SELECT (SELECT count(*) FROM put), ` + micros("remaining") + `, allowed FROM wait`
}

// noteFailover stores when a new timeline was first seen. The very first has no such time, and nobody waits for it.
// A migration may keep the timeline, so another row has when a run first passed over the old, read-only server.
func (b *backend) noteFailover(conn *connection) (statements []string) {
	const (
		first    = "INSERT INTO %[1]s SELECT 1, %[2]s, NULL WHERE NOT EXISTS (SELECT FROM %[1]s) ON CONFLICT DO NOTHING"
		promoted = "UPDATE %[1]s SET timeline = %[2]s, since = clock_timestamp() WHERE timeline <> %[2]s"
		migrated = "INSERT INTO %[1]s SELECT %[2]d, coalesce(max(timeline), ''), clock_timestamp() FROM %[1]s ON CONFLICT DO NOTHING"
	)
	table := b.tables.timeline
	if !conn.lacksTimeline {
		statements = []string{fmt.Sprintf(first, table, currentTimeline), fmt.Sprintf(promoted, table, currentTimeline)}
	}
	if conn.passedOver != "" {
		id := 2 + crc32.ChecksumIEEE([]byte(conn.passedOver))%32000
		statements = append(statements, fmt.Sprintf(migrated, table, id))
	}
	return statements
}

// promotionWaitSQL selects how much longer a newcomer must wait. Another host may have had a longer lease than the newcomer's.
func (b *backend) promotionWaitSQL(lease backends.Lease) string {
	longest := fmt.Sprintf("greatest(%d, (SELECT max(term_us) FROM %s WHERE name = %s))",
		lease.Term.Microseconds(), b.tables.lease, textValue(lease.Name))
	return fmt.Sprintf("coalesce((SELECT max(since) FROM %s) + %s - clock_timestamp(), interval '0')",
		b.tables.timeline, intervalOf(longest))
}

func (b *backend) EndLease(ctx context.Context, claim backends.Claim) error {
	b.setHeldUntil(claim, time.Time{})
	_, err := b.writeAsHolder(ctx, "UPDATE "+b.tables.lease+" SET run = '' WHERE "+
		isKey(claim.Key)+" AND run = "+textValue(claim.Run))
	return err
}

// holds is the condition that the lease is the claim's. It also keeps the lease from changing hands until the write is committed.
func (b *backend) holds(claim backends.Claim) string {
	return "EXISTS (SELECT FROM " + b.tables.lease + " WHERE " + isKey(claim.Key) +
		" AND run = " + textValue(claim.Run) + " FOR SHARE)"
}

func (b *backend) isHolding(claim backends.Claim) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Now().Before(b.heldUntil[claim])
}

func (b *backend) setHeldUntil(claim backends.Claim, until time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.heldUntil[claim] = until
}
