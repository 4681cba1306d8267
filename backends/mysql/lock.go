package mysql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"syscall"
	"time"
)

// A lock is a session that holds, or asks for, one key.
type lock struct {
	*session
	key   string
	owner uint64 // the session's ID as the server reports it
}

// get asks for the lock once.
func (l *lock) get(ctx context.Context, patience time.Duration) (bool, error) {
	seconds := min(patience, longestTimeout).Truncate(time.Millisecond).Seconds()
	if !l.mariaDB {
		seconds = math.Floor(seconds) // MySQL would round, perhaps up
	}
	var answer *int
	if err := l.conn.QueryRowContext(ctx, "SELECT GET_LOCK(?, ?)", l.key, seconds).Scan(&answer); err != nil {
		return false, err
	}
	if answer == nil {
		return false, errNullAnswer
	}
	return *answer == 1, nil
}

// Renew asks who holds the lock. Any query restarts wait_timeout, but a ping may stop at a proxy.
func (l *lock) Renew(ctx context.Context) error {
	owners, err := l.owners(ctx, l.key)
	switch {
	case isHangUp(err):
		return errors.New("the connection to the server was closed")
	case err != nil:
		return fmt.Errorf("the heartbeat failed: %w", err)
	case owners[0] != l.owner:
		return errors.New("the server no longer counts it as this session's")
	}
	return nil
}

// Watch returns as soon as the socket is readable. A server speaks unasked only to hang up.
func (l *lock) Watch(ctx context.Context) {
	raw, err := l.socket.(syscall.Conn).SyscallConn()
	if err != nil {
		return
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = l.socket.SetReadDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	_ = raw.Read(func(fd uintptr) bool {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		return !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EINTR)
	})
	if !stop() {
		<-interrupted
		_ = l.socket.SetReadDeadline(time.Time{})
	}
}

// Release does not leave it to the closing of the connection, which frees the lock a little late:
// the next command of a script could find it busy.
func (l *lock) Release(ctx context.Context) error {
	defer l.close()
	_, err := l.conn.ExecContext(ctx, "DO RELEASE_LOCK(?)", l.key)
	return err
}
