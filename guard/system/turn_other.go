//go:build !linux

package system

import "runlock/backends"

// These systems have no abstract sockets, so their waiters poll.

func (realMachine) ShowWaiting(backends.RunID) func()                 { return func() {} }
func (realMachine) WatchWaiter(backends.RunID, func()) (func(), bool) { return nil, false }
