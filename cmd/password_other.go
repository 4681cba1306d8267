//go:build !linux

package cmd

// hidePasswords leaves the command line as it is on these systems.
func hidePasswords(args []string) []string { return args }
