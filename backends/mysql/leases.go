package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
)

var leaseTable = table{"runlock_lease", `(
  lock_key VARBINARY(192) NOT NULL,
  slot     SMALLINT UNSIGNED NOT NULL,
  name     VARCHAR(1024) NOT NULL,
  run      VARCHAR(16) NOT NULL,
  tenant   VARCHAR(255) NOT NULL,
  fence    BIGINT UNSIGNED NOT NULL,
  term_us  BIGINT UNSIGNED NOT NULL,
  expires  DATETIME(6) NOT NULL,
  PRIMARY KEY (lock_key, slot)
)`}

func (b *backend) keepsLeases() bool { return b.stateDB != "" }

func (b *backend) SingleServer() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.topology == singleServer
}

// leaseHint ends the message about a lost connection. It tells a run without a lease how to get one.
func (b *backend) leaseHint() string {
	if b.stateDB == "" {
		return " (a lease, kept with --state-db, would have outlasted that)"
	}
	return ""
}

// leasePart adds the leases of a name to found, or those of all names if it is empty.
func (s *session) leasePart(name string, found *[]backends.Lease) part {
	p := part{
		columns: []string{"name", "slot", "run", "tenant", "fence", "term_us", "expires", "UTC_TIMESTAMP(6)"},
		from:    leaseTable.name,
	}
	if name != "" {
		p.from += fmt.Sprintf(" WHERE (lock_key = %s AND slot NOT %[2]s) OR (lock_key = ? AND slot %[2]s)",
			s.sharedKey(1), fmt.Sprint("BETWEEN 2 AND ", backends.MaxSlots))
		p.args = []any{rowKey(name), rowKey(name)}
	}
	p.scan = func(row scanner) error {
		var l backends.Lease
		var micros int64
		var now time.Time
		err := row.Scan(&l.Name, &l.Slot, &l.Run, &l.ProcessID, &l.Fence, &micros, &l.Expires, &now)
		l.Name = cmp.Or(name, l.Name) // the holder may spell it otherwise
		l.Term = time.Duration(micros) * time.Microsecond
		l.Left = l.Expires.Sub(now)
		*found = append(*found, l)
		return err
	}
	return p
}

func (b *backend) PutLease(ctx context.Context, lease, over backends.Lease) error {
	const set = " runlock_lease SET name = ?, run = ?, tenant = ?, fence = ?, term_us = ?, " +
		"expires = UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND"
	micros := lease.Term.Microseconds()
	values := []any{
		lease.Name, lease.Run, lease.ProcessID, lease.Fence, micros, micros,
		rowKey(lease.Name), lease.Slot,
	}
	return b.withTables(ctx, writes, func(ctx context.Context, s *session) (err error) {
		if err := b.checkGrants(ctx, s); err != nil { // a reader has taken no lock that would have done so
			return err
		}
		key := s.sharedKey(lease.Slot)
		if over.Fence == 0 {
			_, err = s.write(ctx, leaseTable, "INSERT INTO"+set+", lock_key = "+key+", slot = ?", values...)
			if errorNumber(err) != erDuplicateKey {
				return lostRace(err)
			}
		}
		update := "UPDATE" + set + " WHERE lock_key = " + key + " AND slot = ? " +
			"AND (run = ? OR (run = ? AND fence = ? AND expires = ?))"
		args := slices.Concat(values, []any{lease.Run, over.Run, over.Fence, storedTime(over.Expires)})
		matched, err := s.write(ctx, leaseTable, update, args...)
		if err == nil && !matched {
			return backends.ErrBusy
		}
		return lostRace(err)
	})
}

// lostRace allows for Galera, which reports a write that met another node's as a deadlock.
func lostRace(err error) error {
	if errorNumber(err) == erDeadlock {
		return backends.ErrBusy
	}
	return err
}

func (b *backend) EndLease(ctx context.Context, claim backends.Claim) error {
	return b.withTables(ctx, writes, func(ctx context.Context, s *session) error {
		update := "UPDATE runlock_lease SET run = '' " +
			"WHERE lock_key = " + s.sharedKey(claim.Slot) + " AND slot = ? AND run = ?"
		_, err := s.write(ctx, leaseTable, update, rowKey(claim.Name), claim.Slot, claim.Run)
		return err
	})
}

// KeepWithoutLease releases the session's lease-aware marker, so that no other run waits for it to let go.
// The session is all that the run has, so it also checks that no proxy shares it.
func (b *backend) KeepWithoutLease(ctx context.Context, held backends.Lock) error {
	l := held.(*lock)
	if err := l.enter(ctx); err != nil {
		return b.explain(err)
	}
	defer l.leave()
	l.hasMarker = false
	_, err := l.conn.ExecContext(ctx, "DO RELEASE_LOCK(?)", leaseAwareMarkerKey(b.stateDB, l.owner))
	if err == nil {
		err = l.checkKept(ctx)
	}
	return b.explain(err)
}
