package mysql

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"runlock/backends"
)

var (
	errNoStateDB = fmt.Errorf("%w on MySQL without --state-db; "+
		"add that flag, or state-db under [runlock] in the option file", backends.ErrNoStore)
	errMisplacedStateDB = errors.New("state-db in the --mysql option file is in a group where it does not count; " +
		"move it to the group [runlock]")
	errNullAnswer  = errors.New("GET_LOCK returned NULL")
	errOverwritten = errors.New("another run has written the record meanwhile")
	errNotKept     = errors.New("the lock was granted but is not held")
)

// The server's error numbers that runlock acts on.
const (
	erTooManyConnections  = 1040
	erDuplicateKey        = 1062
	erTooManyOfUser       = 1203
	erUserLimitReached    = 1226
	erLockWaitTimeout     = 1205
	erDeadlock            = 1213
	erMustChangePassword  = 1820
	erTableAccessDenied   = 1142
	erNoSuchTable         = 1146
	erReadOnlyTransaction = 1792
	erConnectionKilled    = 1927
	erQueryTimeout        = 3024
	erClientTimedOut      = 4031
)

func errorNumber(err error) uint16 {
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}

func numberIn(err error, numbers ...uint16) bool { return slices.Contains(numbers, errorNumber(err)) }

func refusesDatabase(err error) bool { return numberIn(err, 1044, 1049, 1102) }
func lacksGrant(err error) bool      { return numberIn(err, erTableAccessDenied, 1143) }

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func isHangUp(err error) bool {
	return isAny(err, driver.ErrInvalidConn, sqldriver.ErrBadConn, sql.ErrConnDone, io.EOF) ||
		numberIn(err, erConnectionKilled, erClientTimedOut)
}

func isUnanswered(err error) bool {
	if network, ok := errors.AsType[*net.OpError](err); ok && !isTLSAlert(network) {
		return true
	}
	return isHangUp(err) || isAny(err, context.DeadlineExceeded, context.Canceled)
}

func isTLSAlert(network *net.OpError) bool { return network.Op == "remote error" }

// isAway reports whether an error is one that a restart or a failover gives.
func isAway(err error) bool {
	const (
		noQuorum           = 1047
		shuttingDown       = 1053
		commitFailed       = 1180
		readOnly           = 1290
		interrupted        = 1317
		readOnlyMode       = 1836
		offlineMode        = 3032
		groupRefusedCommit = 3100
		groupRolledBack    = 3101
	)
	if isUnanswered(err) || isAny(err, errNullAnswer, readOnlyServer) {
		return true
	}
	return numberIn(err, noQuorum, shuttingDown, commitFailed, readOnly, interrupted,
		readOnlyMode, offlineMode, groupRefusedCommit, groupRolledBack)
}

// explain gives an error its server and its cure.
func (b *backend) explain(err error) error {
	if worded, ok := errors.AsType[wordedError](err); ok {
		return worded.error
	}
	if err == nil || errors.Is(err, backends.ErrBusy) {
		return err
	}
	if b.sourceErr != nil {
		return b.sourceErr
	}
	addr := b.address()
	cause, cure := diagnose(err)
	explained := classifiedError{
		error:       fmt.Errorf("MySQL server at %s: %s; %s", addr, cause, cure),
		unanswered:  isUnanswered(err),
		tableLocked: errorNumber(err) == erLockWaitTimeout,
		// Too many connections may pass, as when all clients come back at once after a restart.
		away: isAway(err) || numberIn(err, erTooManyConnections, erTooManyOfUser, erUserLimitReached),
	}
	if unsafe, ok := errors.AsType[unsafeServer](err); ok {
		explained.error = fmt.Errorf("refusing the MySQL server at %s: %w", addr, unsafe)
	}
	return explained
}

// A classifiedError has the message of its error, and also matches guard's errors of its kind.
type classifiedError struct {
	error
	unanswered, away, tableLocked bool
}

func (c classifiedError) Is(target error) bool {
	switch target {
	case backends.ErrNoAnswer:
		return c.unanswered
	case backends.ErrUnavailable:
		return c.away
	}
	return false
}

func diagnose(err error) (cause, cure string) {
	const checkServer = "check that it is running and can be reached from here"
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok {
		return fmt.Sprintf("%s (error %d)", refusal.Message, refusal.Number), cureFor(refusal.Number)
	}
	if name, ok := errors.AsType[x509.HostnameError](err); ok && lacksAltNames(name.Certificate) {
		return "its certificate has only a Common Name", "issue one with a subjectAltName, or use ssl-mode VERIFY_CA"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return err.Error(), "check ssl-ca, ssl-mode and the host name"
	}
	switch network, _ := errors.AsType[*net.OpError](err); {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return "no answer in time", checkServer
	case network != nil && isTLSAlert(network) && strings.Contains(err.Error(), "certificate"):
		return network.Err.Error(), "check ssl-cert and ssl-key"
	case network != nil && isTLSAlert(network):
		return network.Err.Error(), "let it offer TLS 1.2 with ECDHE; " +
			"for one with only RSA key exchange, set GODEBUG=tlsrsakex=1"
	case network != nil:
		return network.Err.Error(), checkServer
	case isHangUp(err):
		return "it closed the connection", "check its error log"
	case errors.Is(err, driver.ErrNoTLS):
		return "it offers no TLS", "set that up, or lower ssl-mode"
	case errors.Is(err, errNullAnswer):
		return err.Error(), "look for what killed the query"
	case errors.Is(err, errNotKept):
		return err.Error(), "connect without a proxy that shares sessions"
	}
	return err.Error(), "check the --mysql source and the server"
}

func lacksAltNames(cert *x509.Certificate) bool {
	return len(cert.DNSNames) == 0 && len(cert.IPAddresses) == 0
}

func cureFor(number uint16) string {
	switch number {
	case 1045, 1698: // access denied
		return "check the user and password, and whether the account requires TLS; " +
			"if all is right, an anonymous account may hide yours, so also create USER@HOST as this message names it"
	case erMustChangePassword, 1862: // expired password
		return "set a new password for the account, with ALTER USER ... IDENTIFIED BY ... PASSWORD EXPIRE NEVER"
	case 1047, 1180: // not ready, or cannot commit
		return "if it is a Galera node, restore its quorum or use another"
	case 1290, 1836: // read-only
		return "use the writable server"
	case erTooManyConnections, erTooManyOfUser, erUserLimitReached:
		return "raise that limit, or close other connections"
	case 1235: // not supported
		return "if it is a Galera node, upgrade MariaDB, since some releases refuse GET_LOCK there"
	case 3032: // offline mode
		return "turn offline_mode off, or use another server"
	case 1129: // host blocked
		return "unblock this host on the server"
	case 1130: // host not allowed
		return "create the account for this host"
	case 1193: // unknown variable
		return "correct the DSN's parameters"
	case erLockWaitTimeout:
		return "something has locked runlock's tables, perhaps a backup; leave them out of it"
	case 3159: // insecure transport
		return "raise ssl-mode"
	}
	return "check the server's error log"
}
