package mysql

import (
	"context"

	"runlock/backends"
)

// Erase removes the lease last, since on a cluster the lock goes with it.
func (b *backend) Erase(ctx context.Context, claim backends.Claim) error {
	key := rowKey(claim.Name)
	return b.withTables(ctx, writes, func(ctx context.Context, s *session) error {
		remove := func(t table, condition string, args ...any) error {
			_, err := s.change(ctx, "DELETE FROM "+t.name+" WHERE "+condition, args...)
			if errorNumber(err) == erNoSuchTable {
				return nil
			}
			return err
		}
		anySpelling, spellings := s.anySpelling(claim.Name)
		var err error
		switch {
		case claim.IsReader():
			err = remove(recordTable, anySpelling+" AND slot = ?", append(spellings, claim.Slot)...)
		case claim.Slot > 1:
			err = remove(recordTable, "lock_key = ? AND slot = ?", key, claim.Slot)
		default:
			err = remove(recordTable, anySpelling+" AND slot <= 1", spellings...)
			if err == nil {
				err = remove(noteTable, "lock_key = "+s.folded("?"), key)
			}
		}
		if err != nil {
			return err
		}
		ownLease := "lock_key = " + s.sharedKey(claim.Slot) + " AND slot = ? AND run = ?"
		return remove(leaseTable, ownLease, key, claim.Slot, claim.Run)
	})
}
