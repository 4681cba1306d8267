package mysql

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"runlock/backends"
	"runlock/backends/internal/filename"
)

// recordTime is how long Inspect waits for records before it goes by the locks alone.
const recordTime = 2 * time.Second

func (b *backend) Inspect(ctx context.Context, name string) ([]backends.LockStatus, error) {
	if err := filename.RefusePath(name); err != nil {
		return nil, err
	}
	brief, cancel := context.WithTimeout(ctx, recordTime)
	defer cancel()
	rows, tableErr := b.rows(brief, rowsOfName(name))
	seen := make([]backends.LockStatus, backends.MaxSlots)
	// listed has the slots to report even if they are free. A table that cannot be read is reported
	// on slot 1.
	listed := map[int]bool{1: tableErr != nil && !errors.Is(tableErr, backends.ErrNoStore)}
	for i := range seen {
		seen[i].Key = backends.Key{Name: name, Slot: i + 1}
		seen[i].RecordErr = cmp.Or(tableErr, backends.ErrNoRecord)
	}
	for _, r := range mergeSpellings(rows) {
		switch slot := r.record.Slot; {
		case r.record.IsReader():
			seen = append(seen, r.lockStatus(name))
		case slot >= 1:
			seen[slot-1] = r.lockStatus(name)
		}
		listed[r.record.Slot] = true
	}
	if err := b.lookAtLocks(ctx, seen); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(seen, func(s backends.LockStatus) bool { return !s.Held && !listed[s.Slot] }), nil
}

// InspectAll knows only recorded locks: listing the server's own takes privileges or a plugin.
func (b *backend) InspectAll(ctx context.Context) ([]backends.LockStatus, error) {
	rows, err := b.rows(ctx, allRows)
	if errors.Is(err, backends.ErrNoStore) {
		return nil, b.lookAtLocks(ctx, nil) // a server that is away is still an error
	}
	if err != nil {
		return nil, err
	}
	unrecorded, err := b.unrecordedNames(ctx, rows)
	if err != nil {
		return nil, err
	}
	var seen []backends.LockStatus
	for _, r := range mergeSpellings(rows) {
		if r.record.Name != "" {
			seen = append(seen, r.lockStatus(r.record.Name))
		}
	}
	for _, name := range unrecorded {
		seen = append(seen, backends.LockStatus{Key: backends.Key{Name: name, Slot: 1}, RecordErr: backends.ErrNoRecord})
	}
	return seen, b.lookAtLocks(ctx, seen)
}

func (r row) lockStatus(name string) backends.LockStatus {
	s := backends.LockStatus{Key: backends.Key{Name: name, Slot: r.record.Slot}, RecordErr: r.err}
	if r.err == nil {
		s.Record = &r.record
	}
	return s
}

// lookAtLocks fills in who holds each of the locks.
func (b *backend) lookAtLocks(ctx context.Context, seen []backends.LockStatus) error {
	var keys []string
	for _, s := range seen {
		keys = append(keys, lockKey(s.Key))
		if s.Record != nil {
			keys = append(keys, runIDLockKey(s.Record.Run))
		}
	}
	return b.query(ctx, reads, func(ctx context.Context, conn *session) error {
		owners, err := conn.owners(ctx, keys...)
		if err != nil {
			return err
		}
		var unrecorded []*backends.UnrecordedHolder
		for i := range seen {
			s := &seen[i]
			owner := owners[0]
			owners = owners[1:]
			s.Held = owner != 0
			if s.Record != nil {
				runIDOwner := owners[0]
				owners = owners[1:]
				s.Recorded = s.Held && runIDOwner == owner
			}
			if s.Held && !s.Recorded {
				s.Unrecorded = backends.UnrecordedHolder{Session: owner}
				unrecorded = append(unrecorded, &s.Unrecorded)
			}
		}
		conn.describe(ctx, unrecorded)
		return nil
	})
}

// HeldBy needs no record: only a run's own session has its run ID lock.
func (b *backend) HeldBy(ctx context.Context, claim backends.Claim) (bool, error) {
	seen := []backends.LockStatus{{Key: claim.Key, Record: &backends.Record{Claim: claim}}}
	err := b.lookAtLocks(ctx, seen)
	return seen[0].Recorded, err
}

// describe adds what the server tells of the holders' sessions. Of another account's that is nothing.
// It asks for all at once, because the server goes through all its sessions for each such query.
func (s *session) describe(ctx context.Context, holders []*backends.UnrecordedHolder) {
	if len(holders) == 0 {
		return
	}
	var ids []any
	for _, h := range holders {
		ids = append(ids, h.Session)
	}
	query := "SELECT ID, USER, HOST, TIME FROM information_schema.PROCESSLIST WHERE ID IN (" + repeated("?", len(ids)) + ")"
	listed, _ := collect(ctx, s, scanSession, query, ids...)
	for _, h := range holders {
		i := slices.IndexFunc(listed, func(who backends.UnrecordedHolder) bool { return who.Session == h.Session })
		if i >= 0 {
			*h = listed[i]
		}
	}
}

func scanSession(row scanner) (who backends.UnrecordedHolder, err error) {
	var seconds int64
	if err := row.Scan(&who.Session, &who.User, &who.Host, &seconds); err != nil {
		return who, err
	}
	if host, _, err := net.SplitHostPort(who.Host); err == nil {
		who.Host = host
	}
	// It has held the lock for at least as long as it has been idle or in its current statement.
	who.HeldFor = time.Duration(seconds) * time.Second
	return who, nil
}
