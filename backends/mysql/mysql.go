// Package mysql keeps locks as GET_LOCK locks on a MySQL or MariaDB server.
//
// A lock belongs to one session, whose wait_timeout is its lease. With a state database there are also
// tables of run records and of stored leases. A holder writes to those on a second connection,
// because a write may hang, and a query that is cut short closes its connection.
package mysql

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"runlock/backends"
	"runlock/backends/mysql/internal/source"
	"runlock/internal/duration"
	"runlock/internal/limit"
)

const (
	// longestTimeout is the most that wait_timeout takes, and well within what GET_LOCK does.
	longestTimeout = 365 * 24 * time.Hour
	// rereadTime is how long a new connection waits for the option file. After that it uses the
	// settings from the last reading.
	rereadTime = 200 * time.Millisecond
)

// Options are the flags of the MySQL backend. An option file gives StateDB and Lease if they are zero.
type Options struct {
	Source      string
	StateDB     string // no records or leases are stored without it
	Lease       time.Duration
	AllowUnsafe bool
}

var (
	_ backends.Leaser   = (*backend)(nil)
	_ backends.Sessions = (*backend)(nil)
)

type backend struct {
	source      string
	stateDB     string
	allowUnsafe bool
	where       string
	sourceErr   error
	// ignoredParameters are those of the source as it was first read.
	ignoredParameters []string

	tableTurn chan struct{} // held during table I/O, so that it needs only one connection

	grantsChecked atomic.Bool

	// mu guards the fields below it.
	mu               sync.Mutex
	server           *driver.Config
	connectionFailed bool // a connection has failed since the source was read
	lease            time.Duration
	topology         topology

	spare  *session // idle, and holds no lock
	closed bool     // a login that ends after Close is not kept
	// held is the lock whose session other queries may borrow: the one taken last, until it is
	// released. No result depends on which lock that is.
	held    *lock
	hasHeld bool // a lock has been taken at some time
	// lostSessions has, for each run that has lost a lock, the ID of the session that had it.
	lostSessions map[backends.RunID]uint64
	// loadedRuns has, for each lock, the run whose record Read found. Save may overwrite that record.
	loadedRuns map[backends.Key]backends.RunID
}

// New returns the backend. It reads Source at once. If that fails, every call returns the error.
func New(options Options) backends.Backend {
	b := &backend{
		source:       options.Source,
		allowUnsafe:  options.AllowUnsafe,
		tableTurn:    make(chan struct{}, 1),
		lostSessions: map[backends.RunID]uint64{},
		loadedRuns:   map[backends.Key]backends.RunID{},
	}
	parsed, err := source.Parse(b.source)
	b.server = parsed.Server
	b.ignoredParameters = parsed.Ignored
	b.stateDB = cmp.Or(options.StateDB, parsed.StateDB)
	if parsed.MisplacedStateDB && b.stateDB == "" {
		err = errMisplacedStateDB
	}
	b.sourceErr = err
	b.lease = min(cmp.Or(options.Lease, parsed.Lease, duration.DefaultLease), longestTimeout)
	b.where = "the MySQL server"
	if err == nil {
		b.where += " at " + b.server.Addr
	}
	if b.stateDB != "" {
		b.where = fmt.Sprintf("database %q on %s", b.stateDB, b.where)
	}
	return b
}

// config reads the source again if a connection has failed, since a failover or a new password may
// have changed it.
func (b *backend) config() (*driver.Config, error) {
	b.mu.Lock()
	connectionFailed := b.connectionFailed
	b.connectionFailed = false
	b.mu.Unlock()
	var parsed source.Source
	if connectionFailed && b.sourceErr == nil {
		// An error keeps the old settings: the file may be half written, or a pipe.
		parsed, _ = limit.Within(rereadTime, "the --mysql source", func() (source.Source, error) { return source.Parse(b.source) })
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.server = cmp.Or(parsed.Server, b.server)
	return b.server, b.sourceErr
}

func (b *backend) noteConnectionFailed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.connectionFailed = true
}

func (b *backend) Terms() backends.Terms {
	b.mu.Lock()
	defer b.mu.Unlock()
	terms := backends.Terms{Lease: b.lease, CanWait: true}
	if b.stateDB == "" && b.sourceErr == nil {
		terms.NoStore = errNoStateDB
	}
	return terms
}

func (b *backend) Where() string { return b.where }

func (b *backend) Close() error {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.closeSpare()
	return nil
}

func (b *backend) Warnings() []backends.Warning {
	if len(b.ignoredParameters) == 0 {
		return nil
	}
	text := fmt.Sprintf("ignoring the unknown parameters %q of the --mysql URL; "+
		"check their spelling, or remove them", b.ignoredParameters)
	return []backends.Warning{{Text: text, Minor: true}}
}

// LockIDs goes by the server's address, since a lock outlasts a failover to another server behind it.
// The state database is no part of it: a lock is server-wide.
func (b *backend) LockIDs(key backends.Key) []string {
	return []string{fmt.Sprint("mysql\x00", b.address(), "\x00", key.Name, "\x00", key.Slot)}
}

func (b *backend) address() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sourceErr != nil {
		return ""
	}
	return b.server.Addr
}
