package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"runlock/backends"
)

const (
	// headStart is how long a silent host keeps the next of the list from being tried.
	headStart = 250 * time.Millisecond
	closeTime = 100 * time.Millisecond
	// maxRowBytes is ample for the longest note, which comes as hex digits.
	maxRowBytes = 3 * backends.MaxNoteBytes
)

// errUnreplicated is for a commit that the server reports as a success, with a warning.
var errUnreplicated = errors.New("the wait for a synchronous standby was cancelled, so a failover could lose the write")

type connection struct {
	*pgconn.PgConn
	unreplicated bool // the server has warned of that during the last query
	// lacksTimeline is true of some services. The next connection may reach another server, so it asks again.
	lacksTimeline bool
	// passedOver is the address of a host of the list that was found to be set to read-only.
	passedOver string
}

type login struct {
	host *pgconn.Config
	conn *connection
	err  error
}

// connectToAny returns a connection to the first host that takes one. It does not wait for a host to fail
// before it tries the next, or a dead primary at the head of the list would use up every heartbeat's time.
func connectToAny(ctx context.Context, hosts []*pgconn.Config) (*connection, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	logins := make(chan login)
	var worst error
	var passedOver string
	for started, failed := 0, 0; failed < len(hosts); {
		var nextIsDue <-chan time.Time
		if started < len(hosts) {
			go offerLogin(ctx, hosts[started], logins)
			started++
			nextIsDue = time.After(headStart)
		}
		select {
		case <-nextIsDue:
		case <-ctx.Done():
			return nil, moreTelling(worst, ctx.Err())
		case l := <-logins:
			if l.err == nil {
				l.conn.passedOver = passedOver
				return l.conn, nil
			}
			if errors.Is(l.err, errSetToReadOnly) {
				passedOver = fmt.Sprint(l.host.Host, ":", l.host.Port)
			}
			worst = moreTelling(worst, l.err)
			failed++
		}
	}
	return nil, worst
}

// offerLogin closes a connection that is no longer wanted.
func offerLogin(ctx context.Context, host *pgconn.Config, logins chan<- login) {
	conn, err := connect(ctx, host)
	select {
	case logins <- login{host, conn, err}:
	case <-ctx.Done():
		if err == nil {
			conn.close()
		}
	}
}

// moreTelling prefers a refusal that will not pass, such as of the password, and then a host that may be the primary.
func moreTelling(earlier, later error) error {
	if earlier == nil || isNotPrimary(earlier) || (isPermanent(later) && !isPermanent(earlier)) {
		return later
	}
	return earlier
}

func connect(ctx context.Context, host *pgconn.Config) (conn *connection, err error) {
	conn = &connection{}
	config := host.Copy()
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		// The text depends on the server's language, and the warning has no code of its own.
		if notice.File == "syncrep.c" {
			conn.unreplicated = true
		}
	}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		frontend := pgproto3.NewFrontend(r, w)
		frontend.SetMaxBodyLen(maxRowBytes)
		return frontend
	}
	// When a query is abandoned, pgconn dials again to cancel it. PgBouncer 1.18 can crash if the sender of
	// such a request hangs up early, as a runlock that exits does. The query's own timeout ends it instead.
	var loggedIn atomic.Bool
	config.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if loggedIn.Load() {
			return nil, errors.ErrUnsupported
		}
		return host.DialFunc(ctx, network, addr)
	}
	conn.PgConn, err = pgconn.ConnectConfig(ctx, config)
	loggedIn.Store(true)
	return conn, err
}

func (c *connection) exec(ctx context.Context, query string) ([]*pgconn.Result, error) {
	c.unreplicated = false
	results, err := c.Exec(ctx, query).ReadAll()
	if c.unreplicated {
		return nil, errUnreplicated
	}
	return results, err
}

func (c *connection) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	_ = c.Close(ctx)
}
