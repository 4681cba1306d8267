package postgres

import (
	"context"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"runlock/backends/postgres/internal/source"
)

// maxConnections lets a heartbeat go out while another query hangs. A second is opened only when two are sent at once.
const maxConnections = 2

// A pool lends connections, and keeps those that work.
type pool struct {
	source   source.Source
	hasTried atomic.Bool
	turns    chan struct{}
	idle     chan *connection
}

func newPool(src source.Source) *pool {
	return &pool{
		source: src,
		turns:  make(chan struct{}, maxConnections),
		idle:   make(chan *connection, maxConnections),
	}
}

// exec lends a connection for a query. If one that was kept has gone stale, it has the query sent again
// on another, so every query must be safe to repeat.
func (p *pool) exec(ctx context.Context, send func(*connection) ([]*pgconn.Result, error)) ([]*pgconn.Result, error) {
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for {
		conn, reused, err := p.get(ctx)
		if err != nil {
			return nil, err
		}
		results, err := send(conn)
		if !conn.IsClosed() && !isNotPrimary(err) { // after a switchover, a new connection may find the primary
			p.idle <- conn
			return results, err
		}
		conn.close()
		p.close() // another that is kept leads the same way, and would cost the next heartbeat its time
		if !reused || err == nil || ctx.Err() != nil {
			return results, err
		}
	}
}

func (p *pool) get(ctx context.Context) (conn *connection, reused bool, err error) {
	select {
	case conn = <-p.idle:
		return conn, true, nil
	default:
		conn, err = connectToAny(ctx, p.hosts())
		return conn, false, err
	}
}

// hosts returns how to log in to each now.
func (p *pool) hosts() (hosts []*pgconn.Config) {
	var accounts []source.Account
	if p.hasTried.Swap(true) {
		accounts = p.source.Reread()
	}
	for i, host := range p.source.Hosts {
		host = host.Copy()
		if accounts != nil {
			host.User, host.Password = accounts[i].User, accounts[i].Password
		}
		if len(p.source.Hosts) > 1 {
			host.ValidateConnect = checkPrimary
		}
		hosts = append(hosts, host)
	}
	return hosts
}

// close closes the connections that are not in use.
func (p *pool) close() {
	for {
		select {
		case conn := <-p.idle:
			conn.close()
		default:
			return
		}
	}
}
