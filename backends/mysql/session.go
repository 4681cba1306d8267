package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"net"
	"slices"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"runlock/backends/mysql/internal/source"
)

const (
	connectTime = 10 * time.Second
	// keysPerQuery keeps a query far below the servers' limits on columns and packets.
	keysPerQuery = 512

	// baseSettings overrides what a server or an account may have set up for other clients.
	// Each server skips the other's versioned comment.
	baseSettings = "SET NAMES utf8mb4, sql_select_limit = 9223372036854775807, " +
		"/*M! max_statement_time = 0, */ /*!50708 max_execution_time = 0, */ "
	// tableSettings end any transaction that init_connect has begun, by turning autocommit off and
	// on. They also have the server give up on a locked table before runlock does. Otherwise an
	// abandoned write could land much later.
	tableSettings = "autocommit = 0, autocommit = 1, sql_safe_updates = 0, " +
		"sql_mode = 'NO_ENGINE_SUBSTITUTION', timestamp = DEFAULT, " +
		"lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, "
)

// A session is one pinned connection. It never reconnects, since a new one would not hold the lock.
type session struct {
	db      *sql.DB
	conn    *sql.Conn
	socket  net.Conn
	mariaDB bool
	// checked is true once checkServer has looked at its server.
	checked bool
	// hasMarker is true while the session has the lease-aware marker. See leaseAwareMarkerKey.
	hasMarker bool
}

// connect opens a session that is fit both for locks and for the tables.
func (b *backend) connect(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	s, err := b.openSession(ctx, "")
	if err != nil {
		return nil, err
	}
	if err := b.checkServer(ctx, s); err != nil {
		b.discard(s)
		return nil, err
	}
	return s, nil
}

// openSession does not check the server. If heldKey is given, it fails on a server where nobody holds that key.
func (b *backend) openSession(ctx context.Context, heldKey string) (*session, error) {
	cfg, err := b.config()
	if err != nil {
		return nil, wordedError{err}
	}
	s, err := logIn(ctx, cfg, b.stateDB)
	if refusesDatabase(err) && b.stateDB != "" {
		err = b.explainDatabase(ctx, cfg, err)
	}
	if err != nil {
		b.noteConnectionFailed()
		return nil, err
	}
	settings := baseSettings
	if b.stateDB != "" {
		settings += tableSettings
	}
	// Set before GET_LOCK, so that a waiter that has vanished cannot win and then hold for hours.
	settings += fmt.Sprintf(" wait_timeout = %.0f", math.Ceil(b.Terms().Lease.Seconds()))
	var args []any
	if heldKey != "" { // the server refuses the value 2, so this check needs no query of its own
		settings += ", autocommit = IF(IS_FREE_LOCK(?), 2, 1)"
		args = append(args, heldKey)
	}
	if _, err := s.conn.ExecContext(ctx, settings, args...); err != nil {
		b.discard(s)
		return nil, err
	}
	return s, nil
}

// logIn selects the database at login, so its name is never part of a statement.
func logIn(ctx context.Context, cfg *driver.Config, database string) (*session, error) {
	s := &session{}
	cfg = cfg.Clone()
	cfg.DBName = database
	cfg.ParseTime = true
	cfg.Logger = &driver.NopLogger{}
	cfg.ClientFoundRows = true   // an UPDATE tells how many rows met its condition, changed or not
	cfg.InterpolateParams = true // one round trip, and no limit on prepared statements to run into
	cfg.DialFunc = func(ctx context.Context, network, addr string) (_ net.Conn, err error) {
		if network == "unix" {
			if err := source.CheckSocket(addr); err != nil {
				return nil, wordedError{err}
			}
		}
		s.socket, err = new(net.Dialer).DialContext(ctx, network, addr)
		return s.socket, err
	}
	connector, err := driver.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	s.db = sql.OpenDB(connector)
	s.conn, err = s.db.Conn(ctx)
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// close closes the pool too, since closing the connection only hands it back to the pool.
func (s *session) close() {
	if s.conn != nil {
		_ = s.conn.Close()
	}
	_ = s.db.Close()
}

// owners returns the ID of the session that holds each key, or 0 for a free one.
func (s *session) owners(ctx context.Context, keys ...string) ([]uint64, error) {
	var owners []uint64
	for batch := range slices.Chunk(keys, keysPerQuery) {
		answers := make([]sql.Null[uint64], len(batch))
		var args, targets []any
		for i, key := range batch {
			args = append(args, key)
			targets = append(targets, &answers[i])
		}
		query := "SELECT " + repeated("IS_USED_LOCK(?)", len(batch))
		if err := s.conn.QueryRowContext(ctx, query, args...).Scan(targets...); err != nil {
			return nil, err
		}
		for _, answer := range answers {
			owners = append(owners, answer.V)
		}
	}
	return owners, nil
}
