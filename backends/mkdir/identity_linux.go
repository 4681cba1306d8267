package mkdir

import (
	"strconv"

	"runlock/backends"
	"runlock/backends/internal/fileid"
)

var _ backends.Identifier = (*backend)(nil)

// LockIDs goes by the shared directory, since all below it comes and goes.
func (b *backend) LockIDs(key backends.Key) []string {
	return fileid.Of(b.dir, nameDir(key.Name)+"/"+strconv.Itoa(key.Slot))
}
