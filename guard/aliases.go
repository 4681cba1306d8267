package guard

import (
	"runlock/backends"
	"runlock/guard/acquire"
	"runlock/guard/event"
	"runlock/guard/health"
	"runlock/guard/notes"
)

// What callers need of guard's parts.
type (
	// An Event reports a [Step] of a run.
	Event = event.Event
	// A Step is something that happens during a run.
	Step = event.Step
	// A Report is all that is known of one name.
	Report = health.Report
	// A PastRun is a run as the history has it.
	PastRun = notes.PastRun
	// A Pause keeps new runs from starting.
	Pause = notes.Pause
	// A StrangerError reports a holder that cannot be asked to stop.
	StrangerError = acquire.StrangerError
	// A Schedule says when a job is fired, and how soon it must then succeed.
	Schedule = notes.Schedule
	// A WorkDir is the directory in which a run was started.
	WorkDir = notes.WorkDir
	// A Waiter is a run that waits for a lock.
	Waiter = notes.Waiter
	// A Verdict is the exit status of a monitoring plugin.
	Verdict = health.Verdict
	// A Finding is one thing that is wrong with a lock.
	Finding = health.Finding
	// A Problem is a kind of [Finding].
	Problem = health.Problem
)

// The verdicts.
const (
	VerdictOK       = health.OK
	VerdictWarning  = health.Warning
	VerdictCritical = health.Critical
	VerdictUnknown  = health.Unknown
)

// The problems. [health.Problem] says which fields of the finding each one sets.
const (
	ProblemNeverSeen     = health.NeverSeen
	ProblemLate          = health.Late
	ProblemHanging       = health.Hanging
	ProblemInDoubt       = health.InDoubt
	ProblemFailing       = health.Failing
	ProblemOftenReplaced = health.OftenReplaced
)

// The steps of a run. [event.Step] says which fields of the event each one sets.
const (
	Waiting        = event.Waiting
	Replacing      = event.Replacing
	Locked         = event.Locked
	Started        = event.Started
	Forwarded      = event.Forwarded
	Stopping       = event.Stopping
	Killing        = event.Killing
	Unkillable     = event.Unkillable
	Lost           = event.Lost
	Retaken        = event.Retaken
	Unrecorded     = event.Unrecorded
	Holding        = event.Holding
	Released       = event.Released
	StillWaiting   = event.StillWaiting
	Unordered      = event.Unordered
	Unleased       = event.Unleased
	Outwaiting     = event.Outwaiting
	Outage         = event.Outage
	LongOutage     = event.LongOutage
	Recovered      = event.Recovered
	AwaitingResume = event.AwaitingResume
	Unnoted        = event.Unnoted
	Warned         = event.Warned
	Unqueued       = event.Unqueued
)

// The rest is the contract of a backend, under the names by which earlier releases exported it.
// New code uses package backends.

// The types of the contract.
type (
	// Backend is [backends.Backend].
	Backend = backends.Backend
	// Locker is [backends.Locker].
	Locker = backends.Locker
	// Terms is [backends.Terms].
	Terms = backends.Terms
	// Lock is [backends.Lock].
	Lock = backends.Lock
	// Watcher is [backends.Watcher].
	Watcher = backends.Watcher
	// Inheritable is [backends.Inheritable].
	Inheritable = backends.Inheritable
	// Inspector is [backends.Inspector].
	Inspector = backends.Inspector
	// Recognizer is [backends.Recognizer].
	Recognizer = backends.Recognizer
	// Store is [backends.Store].
	Store = backends.Store
	// Mailbox is [backends.Mailbox].
	Mailbox = backends.Mailbox
	// Eraser is [backends.Eraser].
	Eraser = backends.Eraser
	// Key is [backends.Key].
	Key = backends.Key
	// RunID is [backends.RunID].
	RunID = backends.RunID
	// Claim is [backends.Claim].
	Claim = backends.Claim
	// Process is [backends.Process].
	Process = backends.Process
	// Record is [backends.Record].
	Record = backends.Record
	// StopReason is [backends.StopReason].
	StopReason = backends.StopReason
	// Lease is [backends.Lease].
	Lease = backends.Lease
	// NoteKey is [backends.NoteKey].
	NoteKey = backends.NoteKey
	// NoteKind is [backends.NoteKind].
	NoteKind = backends.NoteKind
	// Note is [backends.Note].
	Note = backends.Note
	// Queue is [backends.BlockingLocker].
	Queue = backends.BlockingLocker
	// Succession is [backends.ReplaceOrder].
	Succession = backends.ReplaceOrder
	// Notebook is [backends.NoteStore].
	Notebook = backends.NoteStore
	// Lessor is [backends.SessionLeaseStore].
	Lessor = backends.SessionLeaseStore
	// Sighting is [backends.LockStatus].
	Sighting = backends.LockStatus
	// Stranger is [backends.UnrecordedHolder].
	Stranger = backends.UnrecordedHolder
)

// The constants of the contract.
const (
	MaxSlots    = backends.MaxSlots
	ByStop      = backends.ByStop
	ByReplace   = backends.ByReplace
	ByLoss      = backends.ByLoss
	ByMaxTime   = backends.ByMaxTime
	HistoryNote = backends.HistoryNote
	SkipsNote   = backends.SkipsNote
	PauseNote   = backends.PauseNote
)

// The errors of the contract.
var (
	ErrBusy        = backends.ErrBusy
	ErrPassing     = backends.ErrPassing
	ErrNoAnswer    = backends.ErrNoAnswer
	ErrUnavailable = backends.ErrUnavailable
	ErrStranger    = backends.ErrStranger
	ErrNoRecord    = backends.ErrNoRecord
	ErrNoStore     = backends.ErrNoStore
	ErrNewerRecord = backends.ErrNewerRecord
)
