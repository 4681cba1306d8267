package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

// currentTimeline changes with each promotion of a standby. Any role may read it, but not every service has it.
const currentTimeline = "substr(pg_walfile_name(pg_current_wal_lsn()), 1, 8)"

// setToReadOnly is the condition that the server or the database is set to refuse writes, as the old one of a
// migration is. A database's setting is taken from the catalogue, since it does not reach a session that is open
// already. A role's own setting hides the server's, and so does a session that has turned it off.
const setToReadOnly = `coalesce(
  (SELECT bool_or(setrole = 0) FROM pg_db_role_setting, unnest(setconfig) AS setting
   WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
   AND setrole IN (0, quote_ident(session_user)::regrole::oid)
   AND setting ~* '^default_transaction_read_only=(on|t|y|1)'),
  (SELECT reset_val::boolean FROM pg_show_all_settings() WHERE name = 'default_transaction_read_only'
   AND current_setting('default_transaction_read_only')::boolean),
  false)`

var (
	errNotPrimary    = errors.New("it is a standby, or read-only")
	errSetToReadOnly = fmt.Errorf("%w by a setting", errNotPrimary)
)

func isNotPrimary(err error) bool { return code(err) == readOnly || errors.Is(err, errNotPrimary) }

// checkPrimary passes over the hosts of a list that take no writes. A lone host refuses the first write anyway.
func checkPrimary(ctx context.Context, conn *pgconn.PgConn) error {
	const query = "SET LOCAL search_path = pg_catalog; SELECT pg_is_in_recovery(), " + setToReadOnly
	results, err := conn.Exec(ctx, query).ReadAll()
	if err != nil {
		return err
	}
	answer := rowsOf(results[1])[0]
	switch isStandby, isReadOnly := answer.flag(), answer.flag(); {
	case isStandby:
		return errNotPrimary
	case isReadOnly:
		return errSetToReadOnly
	}
	return nil
}

// isUnsupported reports whether an error is one that a standby gives, or a service without a timeline.
func isUnsupported(err error) bool {
	return code(err) == notSupported || code(err) == wrongState || code(err) == undefinedFunction
}

// findWhatIsUnsupported finds out whether the server is a standby or lacks a timeline. It asks for the timeline again
// once it has seen a primary, because the first error may have come from a standby that has been promoted since.
func (c *connection) findWhatIsUnsupported(ctx context.Context) error {
	results, err := c.exec(ctx, "SET LOCAL search_path = pg_catalog; SELECT pg_is_in_recovery(); SELECT "+currentTimeline)
	if len(results) < 2 || len(results[1].Rows) == 0 {
		return err
	}
	if rowsOf(results[1])[0].flag() {
		return errNotPrimary
	}
	c.lacksTimeline = isUnsupported(err)
	return nil
}
