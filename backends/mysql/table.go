package mysql

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// A table is one of the state database. It is created by the first write to it.
type table struct{ name, columns string }

// withTables does one piece of I/O on the state database.
func (b *backend) withTables(ctx context.Context, kind access, use func(context.Context, *session) error) error {
	if b.stateDB == "" && b.sourceErr == nil {
		return errNoStateDB
	}
	err := b.query(ctx, kind, func(ctx context.Context, s *session) error {
		return b.explainGrant(ctx, s, use(ctx, s))
	})
	// A table that cannot even be read is an outage. One that only blocks writes stops no run.
	if classified, ok := errors.AsType[classifiedError](err); ok && classified.tableLocked && kind == reads {
		classified.away = true
		return classified
	}
	return err
}

// A scanner is a row of a result, or a part of one.
type scanner interface{ Scan(targets ...any) error }

// collect returns the rows of a query. A table that does not exist yet has none.
func collect[T any](
	ctx context.Context, s *session, scan func(scanner) (T, error), query string, args ...any,
) (found []T, err error) {
	rows, err := s.conn.QueryContext(ctx, query, args...)
	if errorNumber(err) == erNoSuchTable {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		value, err := scan(rows)
		if err != nil {
			return nil, err
		}
		found = append(found, value)
	}
	return found, rows.Err()
}

// write makes the table if the statement finds none, and reports whether any row met the
// statement's condition.
func (s *session) write(ctx context.Context, t table, statement string, args ...any) (matched bool, err error) {
	result, err := s.change(ctx, statement, args...)
	if errorNumber(err) == erNoSuchTable {
		create := "CREATE TABLE IF NOT EXISTS " + t.name + " " + t.columns +
			" ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"
		_, err = s.change(ctx, create)
		if err == nil {
			result, err = s.change(ctx, statement, args...)
		}
	}
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// change runs a statement that writes, even if the session began as read-only. That is not one of
// the session's settings because the variable for it has no name that all servers know.
func (s *session) change(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	result, err := s.conn.ExecContext(ctx, statement, args...)
	if errorNumber(err) != erReadOnlyTransaction {
		return result, err
	}
	if _, err := s.conn.ExecContext(ctx, "SET SESSION TRANSACTION READ WRITE"); err != nil {
		return nil, err
	}
	return s.conn.ExecContext(ctx, statement, args...)
}

// storedTime truncates where MySQL would round, which could move a start into the next window.
func storedTime(t time.Time) sql.NullTime {
	return sql.NullTime{Time: t.Truncate(time.Microsecond), Valid: !t.IsZero()}
}
