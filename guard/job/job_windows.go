package job

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	attributeJobList = 0x2000d // PROC_THREAD_ATTRIBUTE_JOB_LIST
	// killedStatus is the exit code of a process that runlock has ended, as a shell gives it for KILL.
	killedStatus = 137
)

// A Job is a started command and its descendants, all in one Job Object. Its methods are for one
// goroutine.
//
// Only runlock has a handle to the object, and Windows ends all of its processes when the last
// handle is closed.
type Job struct {
	pid     int
	object  windows.Handle
	grace   time.Duration
	exited  chan Exit
	changed chan struct{}
	// ownConsole is true if the job has a hidden console, and not runlock's.
	ownConsole bool
	asked      bool // it has had a Ctrl-C
	disowned   atomic.Bool
}

// Start runs a command with runlock's own standard streams.
// Its error is a *StartError if the fault lies with the command.
func Start(spec Spec) (*Job, error) {
	program, line, err := commandLine(spec.Argv)
	if err != nil {
		return nil, err
	}
	j := &Job{
		grace:      spec.Grace,
		exited:     make(chan Exit, 1),
		changed:    make(chan struct{}, 1),
		ownConsole: !usesConsole(),
	}
	j.object, err = windows.CreateJobObject(nil, nil)
	if err == nil {
		err = j.setLimits(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	}
	if err != nil {
		return nil, errNoProcess(err)
	}
	j.watchMembers()
	process, err := j.create(program, line, spec)
	if err != nil {
		return nil, explain(err)
	}
	go func() {
		code := uint32(killedStatus)
		_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
		_ = windows.GetExitCodeProcess(process, &code)
		j.exited <- Exit{Code: int(code)}
	}()
	return j, nil
}

// create makes the process as a member of the Job Object, so there is no moment at which it could
// outlive runlock.
func (j *Job) create(program, line string, spec Spec) (windows.Handle, error) {
	attributes, err := windows.NewProcThreadAttributeList(1)
	if err != nil {
		return 0, err
	}
	defer attributes.Delete()
	err = attributes.Update(attributeJobList, unsafe.Pointer(&j.object), unsafe.Sizeof(j.object))
	if err != nil {
		return 0, err
	}
	start := windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	start.Cb = uint32(unsafe.Sizeof(start))
	start.Flags = windows.STARTF_USESTDHANDLES
	streams := map[*os.File]*windows.Handle{
		os.Stdin:                       &start.StdInput,
		os.Stdout:                      &start.StdOutput,
		cmp.Or(spec.Stderr, os.Stderr): &start.StdErr,
	}
	for own, inherited := range streams {
		self := windows.CurrentProcess()
		err := windows.DuplicateHandle(self, windows.Handle(own.Fd()), self, inherited,
			0, true, windows.DUPLICATE_SAME_ACCESS)
		if err == nil {
			defer func() { _ = windows.CloseHandle(*inherited) }()
		}
	}
	flags := uint32(windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT)
	if j.ownConsole {
		flags |= windows.CREATE_NO_WINDOW
	}
	// Where a stop can use Ctrl-C, the job must hear it. On a console that others share, the
	// caller's choice stands.
	unshared := j.ownConsole || len(consoleProcesses()) == 1
	if unshared && ignoresCtrlC() {
		setIgnoreCtrlC(false)
		defer setIgnoreCtrlC(true)
	}
	block := environmentBlock(spec.environment())
	var created windows.ProcessInformation
	err = windows.CreateProcess(windows.StringToUTF16Ptr(program), windows.StringToUTF16Ptr(line),
		nil, nil, true, flags, &block[0], nil, &start.StartupInfo, &created)
	if err != nil {
		return 0, err
	}
	j.pid = int(created.ProcessId)
	_ = windows.CloseHandle(created.Thread)
	return created.Process, nil
}

// environmentBlock sorts the variables as Windows requires: by name, whatever the letter case or
// the locale.
func environmentBlock(environment []string) []uint16 {
	sortKey := func(variable string) []uint16 {
		name, _, _ := strings.Cut(variable, "=")
		return utf16.Encode([]rune(strings.ToUpper(name)))
	}
	sorted := slices.SortedStableFunc(slices.Values(environment), func(a, b string) int {
		return slices.Compare(sortKey(a), sortKey(b))
	})
	return utf16.Encode([]rune(strings.Join(sorted, "\x00") + "\x00\x00"))
}

func (j *Job) setLimits(flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(j.object, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

// watchMembers may fail, and Windows may drop a message. The supervisor also looks by itself.
func (j *Job) watchMembers() {
	port, err := windows.CreateIoCompletionPort(windows.InvalidHandle, 0, 0, 1)
	if err != nil {
		return
	}
	link := struct {
		key  uintptr
		port windows.Handle
	}{port: port}
	_, _ = windows.SetInformationJobObject(j.object, windows.JobObjectAssociateCompletionPortInformation,
		uintptr(unsafe.Pointer(&link)), uint32(unsafe.Sizeof(link)))
	getStatus := kernel32.NewProc("GetQueuedCompletionStatus") // x/sys would put a process ID into a Go pointer
	go func() {
		for {
			var message uint32
			var key, process uintptr
			ok, _, _ := getStatus.Call(uintptr(port), uintptr(unsafe.Pointer(&message)),
				uintptr(unsafe.Pointer(&key)), uintptr(unsafe.Pointer(&process)), windows.INFINITE)
			if ok == 0 {
				return
			}
			offer(j.changed, struct{}{})
		}
	}()
}

// members returns the IDs of the job's processes, or of many of them.
func (j *Job) members() (ids []uint32, known bool) {
	var list struct {
		assigned, listed uint32
		ids              [1024]uintptr
	}
	err := windows.QueryInformationJobObject(j.object, windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), nil)
	for _, id := range list.ids[:min(int(list.listed), len(list.ids))] {
		ids = append(ids, uint32(id))
	}
	return ids, err == nil
}

// PID returns the ID of the job's first process.
func (j *Job) PID() int { return j.pid }

// Exited delivers, once, how the first process ended.
func (j *Job) Exited() <-chan Exit { return j.exited }

// Reaped has nothing to note: runlock keeps a handle, so the ID is not reused.
func (j *Job) Reaped() {}

// Changed ticks when [Job.Gone] may have become true.
func (j *Job) Changed() <-chan struct{} { return j.changed }

// Gone reports whether no process of the job is left.
func (j *Job) Gone() bool {
	ids, known := j.members()
	return known && len(ids) == 0
}

// Kill ends all of the job.
func (j *Job) Kill() {
	if !j.disowned.Load() {
		_ = windows.TerminateJobObject(j.object, killedStatus)
	}
}

// Disown lets whatever is left of the job outlive runlock.
func (j *Job) Disown() {
	j.disowned.Store(true)
	_ = j.setLimits(0)
}

func sameVariable(a, b string) bool { return strings.EqualFold(a, b) }

// Suspend does nothing, since Windows has no documented way to suspend a job.
func (j *Job) Suspend() {}

// Resume has nothing to undo.
func (j *Job) Resume() {}
