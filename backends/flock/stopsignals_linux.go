package flock

import (
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"runlock/backends"
	"runlock/internal/proc"
)

// canSignalHolder tells that a holder with no record can be asked to stop by a signal.
const canSignalHolder = true

// Real-time signals, which no job expects to be forwarded and a runlock ignores until it listens.
const (
	stopSignal    = syscall.Signal(50)
	replaceSignal = syscall.Signal(51)
)

// stopSignals are how a holder with no record hears a request to stop.
type stopSignals struct {
	listen  sync.Once
	signals chan os.Signal
}

// pending returns the pending request, if any. Short jobs never call it, and so never pay for
// listening.
func (s *stopSignals) pending() backends.StopReason {
	s.listen.Do(func() {
		s.signals = make(chan os.Signal, 1)
		signal.Notify(s.signals, stopSignal, replaceSignal)
	})
	select {
	case sig := <-s.signals:
		if sig == replaceSignal {
			return backends.ByReplace
		}
		return backends.ByStop
	default:
		return ""
	}
}

// signalHolder signals a process only if the kernel confirms that it is a runlock and holds the
// lock at path.
func signalHolder(pid int, path string, reason backends.StopReason) error {
	if pid <= 0 {
		return backends.ErrCannotStop
	}
	// The handle is a pidfd, taken before the checks: if the PID is reused after them, it goes nowhere.
	process, err := os.FindProcess(pid)
	if err != nil {
		return backends.ErrCannotStop
	}
	defer func() { _ = process.Release() }()
	if !isRunlock(pid) || !holdsLock(pid, path) {
		return backends.ErrCannotStop
	}
	sig := stopSignal
	if reason == backends.ByReplace {
		sig = replaceSignal
	}
	if err := process.Signal(sig); err != nil {
		return fmt.Errorf("%w: %w", backends.ErrCannotStop, err)
	}
	return nil
}

// isRunlock compares paths and not files, so that a holder from before an upgrade counts.
func isRunlock(pid int) bool {
	own, _ := os.Readlink("/proc/self/exe")
	other, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe")
	return err == nil && strings.TrimSuffix(other, " (deleted)") == strings.TrimSuffix(own, " (deleted)")
}

func holdsLock(pid int, path string) bool {
	file, err := os.Stat(path)
	if err != nil {
		return false
	}
	var kernel kernelLocks
	kernel.addDescriptors(proc.Process{PID: pid})
	holder, held := kernel.find(path, file)
	return held && holder == pid
}
