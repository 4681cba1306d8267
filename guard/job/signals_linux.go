package job

import (
	"syscall"
	"unsafe"
)

const lastSignal = 64

// ownSignals are the C library's, which Go leaves alone, and the two by which runlock stop reaches
// a run that has no record.
var ownSignals = []syscall.Signal{32, 33, 34, 50, 51}

// ignoredByDefault are the signals, of those that are passed on, that do nothing to a program
// unless it catches them.
var ignoredByDefault = []syscall.Signal{syscall.SIGWINCH}

// inheritsIgnored asks the kernel. It works for the signals that Go does not touch at start-up.
func inheritsIgnored(sig syscall.Signal) bool {
	const ignore, maskBytes = 1, 8
	var action [4]uint64 // the handler comes first
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION,
		uintptr(sig), 0, uintptr(unsafe.Pointer(&action)), maskBytes, 0, 0)
	return errno == 0 && action[0] == ignore
}
