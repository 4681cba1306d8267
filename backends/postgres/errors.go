package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"runlock/backends"
)

// The server's error codes that runlock acts on.
const (
	protocolViolation     = "08P01" // also every error of PgBouncer's own
	notSupported          = "0A000" // on a standby, a transaction that may write
	readOnly              = "25006"
	badAuthorization      = "28000"
	badPassword           = "28P01"
	unknownDatabase       = "3D000"
	unknownSchema         = "3F000"
	insufficientPrivilege = "42501"
	undefinedTable        = "42P01"
	noSuchKey             = "42P10" // for ON CONFLICT
	tooManyConnections    = "53300"
	lockNotAvailable      = "55P03"
	queryCancelled        = "57014"
)

// code returns nothing unless the server has sent the error.
func code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// An awayError is one that a restart or a failover gives.
type awayError struct {
	error
	// unanswered is true if a write may have taken effect all the same.
	unanswered bool
}

func (e awayError) Is(target error) bool {
	return target == backends.ErrUnavailable || (e.unanswered && target == backends.ErrNoAnswer)
}

func isStandby(err error) bool {
	return code(err) == notSupported || code(err) == readOnly || errors.Is(err, pgconn.ErrStandbyConnection)
}

// poolerOutages are in PgBouncer's messages when it cannot reach the server.
var poolerOutages = []string{"timeout", "server conn crashed", "server login has been failing", "no more connections allowed", "shutting down"}

func isServerAway(refusal *pgconn.PgError) bool {
	if refusal.Code == protocolViolation {
		return slices.ContainsFunc(poolerOutages, func(words string) bool { return strings.Contains(refusal.Message, words) })
	}
	const connection, rolledBack, intervention = "08", "40", "57"
	class := refusal.Code[:min(2, len(refusal.Code))]
	return slices.Contains([]string{connection, rolledBack, intervention}, class) ||
		refusal.Code == tooManyConnections || refusal.Code == lockNotAvailable
}

// isRefusal reports whether the server has answered with an error that will not pass by itself.
func isRefusal(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && !isServerAway(refusal) && !isStandby(err)
}

func inItsWords(refusal *pgconn.PgError) string {
	if refusal == nil {
		return ""
	}
	return " (" + refusal.Message + ")"
}

// explain gives an error its server and its cure.
func (b *backend) explain(err error) error {
	const checkServer = "check that it is running and can be reached from here"
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	network, isNetwork := errors.AsType[*net.OpError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, tooLong := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err)
	switch {
	case tooLong:
		return b.failure(fmt.Sprintf("a row of runlock's tables has over %d MiB", maxRowBytes>>20), "delete that row")
	case isStandby(err):
		return awayError{error: b.failure("it is a standby, or read-only"+inItsWords(refusal), "use the primary, or list all hosts")}
	case errors.Is(err, errUnreplicated):
		return awayError{error: b.failure(err.Error(), "check the standby"), unanswered: true}
	case refused && isServerAway(refusal):
		return awayError{error: b.failure(refusal.Message, b.cureFor(refusal)), unanswered: !connecting && refusal.Code != lockNotAvailable}
	case refused:
		return b.failure(refusal.Message, b.cureFor(refusal))
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled), pgconn.Timeout(err):
		return awayError{error: b.failure("no answer in time", checkServer), unanswered: true}
	case isNetwork && network.Op == "dial" && len(b.source.Hosts) > 1:
		return awayError{error: b.failure("none is a primary that answers ("+network.Error()+")", checkServer)}
	case isNetwork && network.Op != "remote error": // that one is a TLS alert
		return awayError{error: b.failure(network.Err.Error(), checkServer), unanswered: !connecting}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), !connecting:
		return awayError{error: b.failure("the connection was closed", checkServer), unanswered: !connecting}
	}
	// The driver wraps this in several layers, once for each address.
	if _, problem, ok := strings.Cut(err.Error(), "x509: "); ok {
		problem, _, _ = strings.Cut(problem, "\n")
		problem, _, _ = strings.Cut(problem, " (possibly")
		return b.failure("its certificate is not trusted: "+problem, "check sslrootcert, sslmode and the host's name")
	}
	if strings.Contains(err.Error(), "received unexpected message") {
		return b.failure("it does not answer as PostgreSQL does", "check the port")
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return awayError{error: b.failure(lookup.Error(), "check the host's name")}
	}
	return b.failure(strings.Join(strings.Fields(errors.Unwrap(err).Error()), " "), "check the TLS settings and the account in --postgres")
}

func (b *backend) cureFor(refusal *pgconn.PgError) string {
	schema, user := quoteName(b.source.Schema), quoteName(b.source.User)
	switch refusal.Code {
	case badPassword:
		if b.source.Hosts[0].Password == "" {
			return "runlock found no password; put it in the source, in PGPASSWORD, or in a password file that this user can read"
		}
		return "check the user and the password"
	case badAuthorization:
		return "check the user, the password and pg_hba.conf"
	case noSuchKey:
		return "a table of runlock lacks its primary key, as in the middle of a restore; finish that, or drop the table"
	case unknownDatabase:
		return "create the database, or correct its name"
	case unknownSchema:
		return fmt.Sprintf("correct the schema's name, or run CREATE SCHEMA %s AUTHORIZATION %s", schema, user)
	case insufficientPrivilege:
		return b.missingRight(refusal, b.source.User)
	case tooManyConnections:
		return "raise that limit, or close other connections"
	case lockNotAvailable, queryCancelled:
		return "look for a session that has locked runlock's tables"
	case protocolViolation:
		if isServerAway(refusal) {
			return "check the server behind the pooler, and the pooler's log"
		}
		return "check the pooler's log, and the user, password and database in --postgres"
	}
	return "check the server's log"
}

// missingRight goes by the server's routine and by names, since the message depends on its language.
func (b *backend) missingRight(refusal *pgconn.PgError, role string) string {
	user := quoteName(role)
	switch {
	case refusal.Routine == "InitPostgres", refusal.Routine == "CheckMyDatabase":
		return fmt.Sprintf("run GRANT CONNECT ON DATABASE %s TO %s", quoteName(b.source.Database), user)
	case refusal.Routine == "check_enable_rls":
		return "turn off row security for runlock's tables"
	case strings.Contains(refusal.Message, "_wal"):
		return "run GRANT EXECUTE ON FUNCTION pg_current_wal_lsn, pg_walfile_name TO " + user
	}
	return b.grantCure(role)
}

func (b *backend) grantCure(role string) string {
	t, schema, user := b.tables, quoteName(b.source.Schema), quoteName(role)
	return fmt.Sprintf("run this, without INSERT, UPDATE and DELETE if the account only runs status: "+
		"GRANT USAGE ON SCHEMA %[1]s TO %[2]s; GRANT SELECT, INSERT, UPDATE, DELETE ON %[3]s TO %[2]s",
		schema, user, strings.Join([]string{t.lease, t.timeline, t.state, t.note}, ", "))
}

// explainAccess is explain for a query on the tables. For a missing right it asks the server two things. No right to
// the tables can be granted before they exist. And behind a pooler, the role may differ from the name in the source.
func (b *backend) explainAccess(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if !refused || refusal.Code != insufficientPrivilege {
		return b.explain(err)
	}
	found, lookErr := b.send(ctx, "SELECT current_user, count(*) FROM pg_tables "+
		"WHERE tablename = 'runlock_lease' AND schemaname = "+textValue(b.source.Schema))
	if lookErr != nil {
		return b.explain(err)
	}
	answer := found[0][0]
	role, tables := answer.text(), answer.number()
	if tables > 0 {
		return b.failure(refusal.Message, b.missingRight(refusal, role))
	}
	return b.failure("the account may not create runlock's tables",
		fmt.Sprintf("run GRANT USAGE, CREATE ON SCHEMA %s TO %s", quoteName(b.source.Schema), quoteName(role)))
}

func (b *backend) failure(cause, cure string) error {
	return fmt.Errorf("PostgreSQL server at %s: %s; %s", b.source.Servers, cause, cure)
}
