package system

import (
	"net"

	"runlock/backends"
)

// A waiter listens on an abstract socket, and accepts nothing. When it closes that, or ends, the kernel resets
// the connection of the waiter behind it. The socket's name is a stored format.
func waiterSocket(run backends.RunID) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: "@runlock-waiter-" + string(run)}
}

func (realMachine) ShowWaiting(run backends.RunID) (stop func()) {
	listener, err := net.ListenUnix("unix", waiterSocket(run))
	if err != nil { // the next waiter then polls
		return func() {}
	}
	return func() { _ = listener.Close() }
}

func (realMachine) WatchWaiter(run backends.RunID, left func()) (stop func(), ok bool) {
	conn, err := net.DialUnix("unix", nil, waiterSocket(run))
	if err != nil {
		return nil, false
	}
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		left()
	}()
	return func() { _ = conn.Close() }, true
}
