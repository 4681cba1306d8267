//go:build !linux

package flock

import (
	"context"
	"io/fs"
	"os"

	"runlock/backends"
	"runlock/internal/proc"
)

// Only Linux tells what kind of share a lock is on.

func shareOf(string) share { return share{} }

func (share) enter(string) (leave func(), err error)     { return func() {}, nil }
func (share) confirm(context.Context, fs.FileInfo) error { return nil }
func (share) heldElsewhere(string) (bool, error)         { return false, nil }
func (share) whyUnshared(string) error                   { return nil }
func (share) readFlags() int                             { return os.O_RDONLY }

// processNamedBy finds nothing, since only Linux tells of processes.
func processNamedBy([]byte, fs.FileInfo) (p proc.Process, ok bool) { return p, false }

// canSignalHolder is false, since the kernel does not tell whose a lock is.
const canSignalHolder = false

type stopSignals struct{}

func (*stopSignals) pending() backends.StopReason         { return "" }
func signalHolder(int, string, backends.StopReason) error { return backends.ErrCannotStop }

type kernelLocks struct{}

func (*kernelLocks) warnings() []backends.Warning { return nil }
