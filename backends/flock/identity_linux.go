package flock

import (
	"path/filepath"

	"runlock/backends"
	"runlock/backends/internal/fileid"
)

var _ backends.Identifier = (*backend)(nil)

// LockIDs goes by the lock file's directory, since a lock outlasts the deletion of its file.
func (b *backend) LockIDs(key backends.Key) []string {
	path, _ := b.path(key) // a name that has no path is never locked
	_, file := filepath.Split(path)
	return fileid.Of(dirOf(path), file)
}
