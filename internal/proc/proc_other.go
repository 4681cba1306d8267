//go:build (unix && !linux) || windows

package proc

// Read finds no process.
func Read(int) (Process, bool) { return Process{}, false }

// All finds no process.
func All() []Process { return nil }

// Dir is not known.
func (Process) Dir() string { return "" }

// Getenv finds no variable.
func (Process) Getenv(string) string { return "" }

// Args are not known.
func (Process) Args() []string { return []string{""} }

// UID is not known.
func (Process) UID() int { return -1 }

// LastArg is not known.
func (Process) LastArg() string { return "" }

// OpenedSameStdout cannot tell.
func OpenedSameStdout(int) bool { return false }

// Available is false.
func Available() bool { return false }
