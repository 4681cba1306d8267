//go:build !linux

package fileid

// Of returns nothing, since only Linux looks for survivors.
func Of(_, _ string) []string { return nil }
