//go:build (unix && !linux) || windows

package proc

import "time"

// Read finds no process.
func Read(int) (Process, bool) { return Process{}, false }

// All finds no process.
func All() []Process { return nil }

// Dir is not known.
func (Process) Dir() string { return "" }

// Getenv finds no variable.
func (Process) Getenv(string) string { return "" }

// Age is not known.
func (Process) Age() time.Duration { return 0 }

// SharesStdout cannot tell.
func SharesStdout(int) bool { return false }

// Available is false.
func Available() bool { return false }
