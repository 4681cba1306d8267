package job

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// The only polite way to end a program is Ctrl-C, and that goes to every process on a console. A
// job that uses runlock's console stays on it, so the keyboard reaches it once. Any other gets a
// hidden one, on which it can be asked alone.

var kernel32 = windows.NewLazySystemDLL("kernel32.dll")

func succeeds(function string, args ...uintptr) bool {
	ok, _, _ := kernel32.NewProc(function).Call(args...)
	return ok != 0
}

// usesConsole reports whether any standard stream is one.
func usesConsole() bool {
	return slices.ContainsFunc([]*os.File{os.Stdin, os.Stdout, os.Stderr}, func(f *os.File) bool {
		var mode uint32
		return windows.GetConsoleMode(windows.Handle(f.Fd()), &mode) == nil
	})
}

// consoleProcesses returns the IDs of those on runlock's console, or none if it cannot list them all.
func consoleProcesses() []uint32 {
	var ids [1024]uint32
	n, _, _ := kernel32.NewProc("GetConsoleProcessList").Call(uintptr(unsafe.Pointer(&ids)), uintptr(len(ids)))
	if int(n) > len(ids) {
		return nil
	}
	return ids[:n]
}

// ignoresCtrlC reports a setting that each new process inherits. A caller sets it by start /b or
// CREATE_NEW_PROCESS_GROUP.
func ignoresCtrlC() bool {
	const ignoreFlag = 1
	return windows.RtlGetCurrentPeb().ProcessParameters.ConsoleFlags&ignoreFlag != 0
}

func setIgnoreCtrlC(ignore bool) (ok bool) {
	if ignore {
		return succeeds("SetConsoleCtrlHandler", 0, 1)
	}
	return succeeds("SetConsoleCtrlHandler", 0, 0)
}

// Catch diverts Ctrl-C and Ctrl-Break, which Go gives as INT, and the closing of the console, which
// it gives as TERM.
func Catch() (caught chan os.Signal, ready <-chan struct{}) {
	caught = make(chan os.Signal, 16)
	signal.Notify(caught, syscall.SIGINT, syscall.SIGTERM)
	setUp := make(chan struct{})
	close(setUp)
	return caught, setUp
}

// Fatal reports whether a signal ends a program that does not catch it. All do.
func Fatal(os.Signal) bool { return true }

// AwaitKeyboard cannot wait: Windows tells each process of a Ctrl-C on a thread of its own.
func (j *Job) AwaitKeyboard() {}

// Forward passes on a signal that runlock received.
func (j *Job) Forward(syscall.Signal) Delivery {
	if !j.ownConsole {
		j.asked = true
		return Typed
	}
	j.Terminate()
	return AskedToEnd
}

// Terminate asks all of the job to end. If there is no way to ask, waiting would gain nothing, so
// it ends the job at once.
func (j *Job) Terminate() {
	if !j.asked {
		j.asked = j.sendCtrlC()
	}
	if !j.asked {
		j.Kill()
	}
}

// TerminateRest is Terminate for what the first process left behind. Some of that may have no
// console, and so hears nothing.
func (j *Job) TerminateRest() {
	j.Terminate()
	time.AfterFunc(j.grace, j.Kill)
}

// sendCtrlC sends nothing if anyone but runlock and the job is on the console. Once it has sent
// Ctrl-C, runlock itself ignores that key.
func (j *Job) sendCtrlC() bool {
	members, _ := j.members()
	if j.ownConsole {
		succeeds("FreeConsole")
		if attached := attachToConsoleOf(members); !attached {
			return false
		}
		defer succeeds("FreeConsole") // or the console's host, which is a member, would never end
	}
	ids := consoleProcesses()
	members, _ = j.members()
	if len(ids) == 0 {
		return false
	}
	isBystander := func(id uint32) bool {
		return id != windows.GetCurrentProcessId() && !slices.Contains(members, id)
	}
	if !j.ownConsole && slices.ContainsFunc(ids, isBystander) {
		return false
	}
	if ok := setIgnoreCtrlC(true); !ok {
		return false
	}
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0) == nil
}

// attachToConsoleOf tries the processes in turn, since some may have no console.
func attachToConsoleOf(ids []uint32) bool {
	for _, id := range ids {
		if succeeds("AttachConsole", uintptr(id)) {
			return true
		}
	}
	return false
}
