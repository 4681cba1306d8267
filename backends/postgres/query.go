package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// lockTime is how long a statement waits for a locked table or row.
	lockTime = time.Second
	// longestStatement bounds a statement whose caller has set no deadline.
	longestStatement = time.Minute
)

// settings begins each query. They last only for its transaction, and override what the role, the
// database or a pooled session's last client has set.
//
//   - READ WRITE also makes a standby refuse the query.
//   - The timeouts keep a blocked write from landing long after its client has given up.
//   - With row security, a renewal could match nothing, silently.
//   - Without a synchronous commit, a crash could forget a lease that was granted.
const settings = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE;
SET LOCAL statement_timeout = %d; SET LOCAL lock_timeout = %d; SET LOCAL row_security = off;
SET LOCAL search_path = pg_catalog; SET LOCAL client_min_messages = warning;
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`

// A transaction is sent as one query.
type transaction struct {
	// heedsReadOnly makes the transaction fail if the server or the database is set to read-only.
	heedsReadOnly bool
	// notesFailover has it first store whether the server is a new one.
	notesFailover bool
	statements    []string
}

// send returns the rows of each statement.
func (b *backend) send(ctx context.Context, t transaction) ([][]row, error) {
	results, err := b.pool.exec(ctx, func(conn *connection) ([]*pgconn.Result, error) {
		results, err := conn.exec(ctx, b.queryFor(ctx, conn, t))
		if !isUnsupported(err) {
			return results, err
		}
		if err := conn.findWhatIsUnsupported(ctx); err != nil {
			return nil, err
		}
		return conn.exec(ctx, b.queryFor(ctx, conn, t))
	})
	if err != nil {
		return nil, err
	}
	var rows [][]row
	for _, result := range results[len(results)-len(t.statements):] {
		rows = append(rows, rowsOf(result))
	}
	return rows, nil
}

func (b *backend) queryFor(ctx context.Context, conn *connection, t transaction) string {
	limit := longestStatement
	if deadline, ok := ctx.Deadline(); ok {
		limit = max(time.Millisecond, time.Until(deadline))
	}
	first := []string{fmt.Sprintf(settings, limit.Milliseconds(), lockTime.Milliseconds())}
	if t.heedsReadOnly {
		first = append(first, "SELECT set_config('transaction_read_only', 'on', true) WHERE "+setToReadOnly)
	}
	if len(b.schemas) > 1 {
		first = append(first, findTables)
	}
	if t.notesFailover {
		first = append(first, b.noteFailover(conn)...)
	}
	return strings.Join(append(first, t.statements...), ";\n")
}

// read finds no rows if no run has made the tables yet.
func (b *backend) read(ctx context.Context, statement string) (rows []row, _ error) {
	keep := func(r row) error {
		rows = append(rows, r)
		return nil
	}
	err := b.readParts(ctx, []part{{statement, keep}})
	return rows, err
}

func (b *backend) write(ctx context.Context, statements ...string) ([]row, error) {
	return b.commit(ctx, transaction{heedsReadOnly: true, statements: statements})
}

// writeAsHolder skips the check for read-only. A run has just made it, when it took or renewed its lease.
func (b *backend) writeAsHolder(ctx context.Context, statement string) ([]row, error) {
	return b.commit(ctx, transaction{statements: []string{statement}})
}

// commit makes the tables if it finds none. It returns the rows of the last statement.
func (b *backend) commit(ctx context.Context, t transaction) ([]row, error) {
	results, err := b.send(ctx, t)
	if code(err) == undefinedTable {
		if err := b.makeTables(ctx); err != nil {
			return nil, err
		}
		results, err = b.send(ctx, t)
	}
	if err != nil {
		return nil, b.explainAccess(ctx, err)
	}
	return results[len(results)-1], nil
}
