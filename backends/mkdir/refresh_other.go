//go:build !linux

package mkdir

import "os"

// refreshSize has no equivalent outside Linux. NFS and SMB refresh a file's size when it is opened.
func refreshSize(*os.File) {}
