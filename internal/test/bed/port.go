//go:build linux

package bed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"syscall"
	"testing"
)

// FreePort returns a loopback port that no other call gets, in this test program or another, until this program ends.
// It is below those that the kernel gives to clients, so none of those takes it while its server restarts.
func FreePort(t testing.TB) (port string) {
	t.Helper()
	Await(t, "a free port", func() bool {
		port = fmt.Sprint(10_000 + rand.IntN(22_000))
		// Reserve first: to listen on another test's port, even for a moment, could keep its server from starting.
		return reserve(t, port) && canListen(port)
	})
	return port
}

// reserve binds an abstract socket that is named after the port. Like the port, the name belongs to the network
// namespace. The socket stays open, so the kernel frees the name when the program ends.
func reserve(t testing.TB, port string) bool {
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	Must(t, err)
	if err := syscall.Bind(socket, &syscall.SockaddrUnix{Name: "@runlock-test-port-" + port}); err != nil {
		Must(t, syscall.Close(socket))
		return false
	}
	return true
}

// canListen holds off forks. A child would listen on until its exec, and pass for the server that is to get the port.
func canListen(port string) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	return err == nil && listener.Close() == nil
}
