// Package postgres keeps locks as leases in a table of a PostgreSQL database.
//
// It has no state in a session: each operation is one simple query, and so one transaction that sets
// what it depends on. That is what makes it right behind a pooler, which may give each query to another session.
package postgres

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"runlock/backends"
	"runlock/backends/postgres/internal/source"
	"runlock/internal/duration"
)

var _ backends.Leaser = (*backend)(nil)

// Options are the flags of the PostgreSQL backend.
type Options struct {
	Source string
	Lease  time.Duration // zero for the default
}

type backend struct {
	source source.Source
	lease  time.Duration
	tables tables
	pool   *pool

	mu sync.Mutex
	// heldUntil has when each granted lease ends. Only until then may its run write it right after a promotion.
	heldUntil map[backends.Claim]time.Time
}

// New reads the source, and connects to nothing yet.
func New(options Options) (backends.Backend, error) {
	src, err := source.Parse(options.Source)
	if err != nil {
		return nil, err
	}
	return &backend{
		source:    src,
		lease:     cmp.Or(options.Lease, duration.DefaultLease),
		tables:    tablesIn(src.Schema),
		pool:      newPool(src.Hosts),
		heldUntil: map[backends.Claim]time.Time{},
	}, nil
}

func (b *backend) Terms() backends.Terms { return backends.Terms{Lease: b.lease} }

func (b *backend) Where() string {
	return fmt.Sprintf("schema %q of database %q on the PostgreSQL server at %s", b.source.Schema, b.source.Database, b.source.Servers)
}

func (b *backend) Close() error {
	b.pool.close()
	return nil
}

// LockIDs is a stored format.
func (b *backend) LockIDs(key backends.Key) []string {
	const format = "postgres\x00%s\x00%s\x00%s\x00%s\x00%d"
	return []string{fmt.Sprintf(format, b.source.Servers, b.source.Database, b.source.Schema, key.Name, key.Slot)}
}

func (b *backend) Warnings() []backends.Warning {
	if len(b.source.Ignored) == 0 {
		return nil
	}
	text := fmt.Sprintf("ignoring the unknown parameters %q of --postgres; check their spelling, or remove them", b.source.Ignored)
	return []backends.Warning{{Text: text, Minor: true}}
}
