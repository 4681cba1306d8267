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
	Lease  time.Duration // zero for the source's, or the default
}

type backend struct {
	source  source.Source
	lease   time.Duration
	schemas []string // where the tables may be
	tables  tables
	pool    *pool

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
	b := &backend{
		source:    src,
		lease:     cmp.Or(options.Lease, src.Lease, duration.DefaultLease),
		schemas:   schemasFor(src.Schema),
		tables:    tablesIn(src.Schema),
		pool:      newPool(src),
		heldUntil: map[backends.Claim]time.Time{},
	}
	if len(b.schemas) > 1 {
		b.tables = tablesIn("") // each query finds them
	}
	return b, nil
}

func (b *backend) Terms() backends.Terms { return backends.Terms{Lease: b.lease} }

func (b *backend) Where() string {
	where := fmt.Sprintf("database %q on the PostgreSQL server at %s", b.source.Database, b.source.Servers)
	if len(b.schemas) > 1 {
		return where
	}
	return fmt.Sprintf("schema %q of %s", b.source.Schema, where)
}

func (b *backend) Close() error {
	b.pool.close()
	return nil
}

// LockIDs is a stored format.
func (b *backend) LockIDs(key backends.Key) (ids []string) {
	const format = "postgres\x00%s\x00%s\x00%s\x00%s\x00%d"
	for _, schema := range b.schemas {
		ids = append(ids, fmt.Sprintf(format, b.source.Servers, b.source.Database, schema, key.Name, key.Slot))
	}
	return ids
}

func (b *backend) Warnings() []backends.Warning {
	if len(b.source.Ignored) == 0 {
		return nil
	}
	text := fmt.Sprintf("ignoring the unknown parameters %q of --postgres; check their spelling, or remove them", b.source.Ignored)
	return []backends.Warning{{Text: text, Minor: true}}
}
