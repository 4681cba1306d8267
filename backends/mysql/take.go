package mysql

import (
	"context"
	"database/sql"
	"math"
	"time"

	"runlock/backends"
	"runlock/backends/internal/filename"
)

const (
	// retakeTime is how long a run that has lost its lock keeps asking for it. A killed session's
	// socket closes a moment before its locks go, and another runlock may hold the lock until it
	// has seen this run's lease.
	retakeTime = 500 * time.Millisecond
	retakePoll = 5 * time.Millisecond
	// unmarkedPolls is how often in a row a holder must be seen without the lease-aware marker.
	// Once is not enough, since a session that is ending drops its locks one by one.
	unmarkedPolls = 4
)

func (b *backend) Lock(ctx context.Context, claim backends.Claim, maxWait time.Duration) (backends.Lock, error) {
	if err := filename.RefusePath(claim.Name); err != nil {
		return nil, err
	}
	var l *lock
	end := time.Now().Add(maxWait)
	err := b.withSpare(ctx, func(s *session) (bool, error) {
		if err := b.checkGrants(ctx, s); err != nil {
			return false, err
		}
		l = newLock(b, s, claim)
		return true, l.take(ctx, max(0, time.Until(end)))
	})
	if err != nil {
		return nil, b.explain(err)
	}
	b.noteTaken(l)
	return l, nil
}

// take gets the lock. If it fails after the server has granted the lock, it has the session discarded.
func (l *lock) take(ctx context.Context, maxWait time.Duration) error {
	got, err := l.get(ctx, maxWait)
	if err == nil && !got {
		err = l.retryAfterLoss(ctx)
	}
	if err != nil {
		return err
	}
	if maxWait > 0 || !l.checked { // a primary may have been demoted during a wait
		err = l.b.checkServer(ctx, l.session)
	}
	if err == nil && !l.b.keepsLeases() {
		err = l.checkKept(ctx)
	}
	if err != nil {
		return discardSessionError{err}
	}
	return nil
}

// get asks for the lock once. If it gets it, the same query takes the run ID lock, and notes which session has them.
// A session that will check the lease first takes the lease-aware marker.
func (l *lock) get(ctx context.Context, maxWait time.Duration) (bool, error) {
	seconds := min(maxWait, longestTimeout).Truncate(time.Millisecond).Seconds()
	if !l.mariaDB {
		seconds = math.Floor(seconds) // MySQL would round, perhaps up
	}
	runIDSeconds := 0
	if l.b.lostSession(l.run) != 0 {
		runIDSeconds = 1 // the run's dying session may have the run ID lock for a moment longer
	}
	mark := l.b.keepsLeases() && !l.hasMarker
	// The server works out the columns from left to right.
	const query = "SELECT IF(?, GET_LOCK(CONCAT(?, CONNECTION_ID()), 0), 0), " +
		"GET_LOCK(?, ?), " +
		"IF(IS_USED_LOCK(?) = CONNECTION_ID(), GET_LOCK(?, ?), 0), " +
		"IS_USED_LOCK(?)"
	var marked, granted, identified, owner sql.Null[uint64]
	err := l.conn.QueryRowContext(ctx, query,
		mark, leaseAwareMarkerPrefix(l.b.stateDB),
		l.key, seconds,
		l.key, l.runIDKey, runIDSeconds,
		l.key,
	).Scan(&marked, &granted, &identified, &owner)
	switch {
	case err != nil:
		return false, discardSessionError{err} // a part of the query may have run
	case !granted.Valid:
		return false, errNullAnswer
	case granted.V == 1 && owner.V == 0:
		return false, discardSessionError{errNotKept}
	}
	l.hasMarker = l.hasMarker || mark
	l.owner = owner.V
	return granted.V == 1, nil
}

// checkKept finds a proxy that gives each query to another session. A lease would keep runs apart even there.
func (l *lock) checkKept(ctx context.Context) error {
	owners, err := l.owners(ctx, l.key)
	if err == nil && owners[0] == 0 {
		return errNotKept
	}
	return err
}

// retryAfterLoss is for a lock that is busy. A run that has lost the lock keeps asking while the
// holder is its own dying session, or a runlock that will let go when it sees the run's lease.
func (l *lock) retryAfterLoss(ctx context.Context) error {
	lost := l.b.lostSession(l.run)
	if lost == 0 {
		return backends.ErrBusy
	}
	verdict := backends.ErrBusy
	unmarked := 0
	end := time.Now().Add(retakeTime)
	for time.Now().Before(end) && unmarked < unmarkedPolls {
		owners, err := l.owners(ctx, l.key)
		if err != nil {
			return err
		}
		holder := owners[0]
		marker, err := l.owners(ctx, leaseAwareMarkerKey(l.b.stateDB, holder))
		switch {
		case err != nil:
			return err
		case marker[0] != 0, holder == lost:
			verdict = backends.ErrPassing
			unmarked = 0
		case holder != 0:
			unmarked++
		}
		time.Sleep(retakePoll)
		if got, err := l.get(ctx, 0); got || err != nil {
			return err
		}
	}
	if unmarked >= unmarkedPolls {
		return backends.ErrBusy
	}
	return verdict
}
