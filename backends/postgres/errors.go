package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"runlock/backends"
)

// The server's error codes that runlock acts on.
const (
	protocolViolation     = "08P01" // also every error of PgBouncer's own
	notSupported          = "0A000"
	divisionByZero        = "22012"
	untranslatable        = "22P05"
	readOnly              = "25006"
	badAuthorization      = "28000"
	badPassword           = "28P01"
	unknownDatabase       = "3D000"
	unknownSchema         = "3F000"
	insufficientPrivilege = "42501"
	undefinedFunction     = "42883"
	undefinedTable        = "42P01"
	noSuchKey             = "42P10" // for ON CONFLICT
	tooManyConnections    = "53300"
	wrongState            = "55000"
	lockNotAvailable      = "55P03"
	queryCancelled        = "57014"
)

var errEncoding = errors.New("the database's encoding cannot store the lock's name")

// refusalIn returns the server's error, or an empty one if the server has sent none.
func refusalIn(err error) *pgconn.PgError {
	refusal, _ := errors.AsType[*pgconn.PgError](err)
	return cmp.Or(refusal, &pgconn.PgError{})
}

func code(err error) string { return refusalIn(err).Code }

// An awayError is one that a restart or a failover gives.
type awayError struct {
	error
	// unanswered is true if a write may have taken effect all the same.
	unanswered bool
}

func (e awayError) Is(target error) bool {
	return target == backends.ErrUnavailable || (e.unanswered && target == backends.ErrNoAnswer)
}

// permanentClasses begin the codes of errors that only a person can mend: bad data, a violated constraint, the account,
// the database, the schema, a right or a table, a limit of the server, and what a trigger raises.
var permanentClasses = []string{"22", "23", "28", "3D", "3F", "42", "54", "P0"}

// permanentWords name the same in the messages of poolers, which have one code for everything.
const permanentWords = `(?i)(authentication|auth) failed|(wrong|invalid|incorrect) password|no such (database|user)|does not exist|` +
	`(user|tenant) not found|no pool configured|permission denied|not permitted|login rejected|pg_hba|` +
	`(ssl|tls) (\w+ )*required|unsupported startup|not specified`

// isPermanent reports whether the server has answered with an error that will not pass by itself. Any other
// counts as an outage, since poolers and services have more ways to say that than a list could hold.
func isPermanent(err error) bool {
	refusal := refusalIn(err)
	switch class := refusal.Code[:min(2, len(refusal.Code))]; {
	case slices.Contains(permanentClasses, class):
		return true
	case class == "", class == "53", class == "57": // no answer, a lack of resources, a shutdown
		return false
	}
	withoutNames := regexp.MustCompile(`"[^"]*"`).ReplaceAllString(refusal.Message, "")
	return regexp.MustCompile(permanentWords).MatchString(withoutNames)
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
	case isNotPrimary(err):
		return awayError{error: b.failure(errNotPrimary.Error(), "use the primary, or list all hosts")}
	case code(err) == untranslatable:
		return fmt.Errorf("%w; give the lock another name with -n, or use a database in UTF8", errEncoding)
	case errors.Is(err, errUnreplicated):
		return awayError{error: b.failure(err.Error(), "check the standby"), unanswered: true}
	case isPermanent(err):
		return b.failure(refusal.Message, b.cureFor(refusal))
	case refused:
		unanswered := !connecting && refusal.Code != lockNotAvailable
		return awayError{error: b.failure(refusal.Message, b.cureFor(refusal)), unanswered: unanswered}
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
	cause := strings.Join(strings.Fields(errors.Unwrap(err).Error()), " ")
	return b.failure(cause, "check the TLS settings and the account, in --postgres and in the PG variables")
}

func (b *backend) cureFor(refusal *pgconn.PgError) string {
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
	case insufficientPrivilege:
		return fmt.Sprintf("run GRANT CONNECT ON DATABASE %s TO %s", quoteName(b.source.Database), quoteName(b.source.User))
	case tooManyConnections:
		return "raise that limit, or close other connections"
	case lockNotAvailable, queryCancelled:
		return "look for a session that has locked runlock's tables"
	case protocolViolation:
		if !isPermanent(refusal) {
			return "check the server behind the pooler, and the pooler's log"
		}
		return "check the pooler's log, and the user, password and database in --postgres"
	}
	return "check the server's log"
}

func (b *backend) failure(cause, cure string) error {
	return fmt.Errorf("PostgreSQL server at %s: %s; %s", b.source.Servers, cause, cure)
}
