package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"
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
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
`

// send runs statements as one transaction, and returns the rows of each.
func (b *backend) send(ctx context.Context, statements ...string) ([][]row, error) {
	limit := longestStatement
	if deadline, ok := ctx.Deadline(); ok {
		limit = max(time.Millisecond, time.Until(deadline))
	}
	query := fmt.Sprintf(settings, limit.Milliseconds(), lockTime.Milliseconds()) + strings.Join(statements, ";\n")
	results, err := b.pool.exec(ctx, query)
	if err != nil {
		return nil, err
	}
	var rows [][]row
	for _, result := range results[len(results)-len(statements):] {
		rows = append(rows, rowsOf(result))
	}
	return rows, nil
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

// write makes the tables if it finds none. It returns the rows of the last statement.
func (b *backend) write(ctx context.Context, statements ...string) ([]row, error) {
	results, err := b.send(ctx, statements...)
	if code(err) == undefinedTable {
		if _, err := b.send(ctx, b.tables.create()...); err != nil {
			return nil, b.explainAccess(ctx, err)
		}
		results, err = b.send(ctx, statements...)
	}
	if err != nil {
		return nil, b.explainAccess(ctx, err)
	}
	return results[len(results)-1], nil
}
