// Package job starts a command as a shell would and keeps track of every process that it becomes.
//
// Unix and Windows each have their own [Job], with the same methods. A program runs one job at a time.
package job

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A Spec says what to start.
type Spec struct {
	Argv []string
	// Env has the variables, as NAME=VALUE, that are added to runlock's own or replace them.
	Env []string
	// Lock is what [FindSurvivor] finds the job's processes by, if runlock is killed.
	Lock LockIDs
	// Inherit are descriptors of which the job gets copies.
	Inherit []int
	// Stderr, if set, is the job's in place of runlock's own.
	Stderr *os.File
	// Grace is how long processes get that cannot be asked to end, on a system that has such.
	Grace time.Duration
}

func (s Spec) environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(s.Env, func(added string) bool {
			addedName, _, _ := strings.Cut(added, "=")
			return sameVariable(name, addedName)
		})
	})
	return append(inherited, s.Env...)
}

// An Exit is how a process ended: with Code, unless Signal ended it.
type Exit struct {
	Code   int
	Signal syscall.Signal
}

// LockIDs tell one lock from all others on this host. A survivor is found by any of them.
type LockIDs []string

// A Survivor is a process of a job whose runlock was killed.
type Survivor struct {
	PID     int
	Program string
	Age     time.Duration
}

func offer[T any](ch chan<- T, value T) {
	select {
	case ch <- value:
	default:
	}
}

// A StartError says why a command could not be run.
type StartError struct {
	Missing bool // there is no such program
	Cause   error
}

func (e *StartError) Error() string { return e.Cause.Error() }

// A Delivery says what a signal sent to runlock means to the job.
type Delivery int

const (
	// Informed is for HUP, USR1 and all others that a job may well outlive.
	Informed Delivery = iota
	// Typed is for an INT or QUIT that the job got from the keyboard itself.
	Typed
	// AskedToEnd is for a TERM, INT or QUIT that runlock passed on.
	AskedToEnd
)

func errNoProcess(err error) error {
	return fmt.Errorf("cannot start a process: %w; check the limits on memory, processes and open files", err)
}
