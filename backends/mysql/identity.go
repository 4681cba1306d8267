package mysql

import (
	"fmt"

	"runlock/backends"
)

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
