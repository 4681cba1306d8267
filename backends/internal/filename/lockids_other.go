//go:build !linux

package filename

// LockIDs returns nothing, since only Linux looks for survivors.
func LockIDs(_, _ string) []string { return nil }
