package backends

// MaxSlots is the most runs that can share a name.
const MaxSlots = 256

// A Key identifies one lock. Slot 1 is the plain lock of its name.
type Key struct {
	Name string
	Slot int
}

// A RunID tells one run from every other. It is random, and is written as 16 hex digits.
type RunID string

// A Claim is a run's bid for a lock.
type Claim struct {
	Key
	Run RunID
}

// A Backend is one kind of lock. It locks, inspects and stores; all policy is in package guard.
//
// Its methods may be called concurrently. Each should return when its context ends, but one that
// is stuck in the kernel is left behind safely. Errors are shown to users, so they name the cause
// and the cure.
type Backend interface {
	Locker
	Inspector
	Store
	Mailbox
	// Where tells a person where the locks are, as in "looked in ...". An [Identifier] may reword it.
	Where() string
	// Close frees what the backend keeps between calls. Held locks are not affected.
	Close() error
}

// An Identifier is a Backend that can tell each of its locks from all others on a host, whichever
// container asks. The processes that a killed run has left are found by what it returns, so that is
// a stored format. For a backend without it, Where has to serve.
type Identifier interface {
	// LockIDs returns at least one ID. Locks that have an ID in common are the same lock.
	LockIDs(key Key) []string
}

// A Warner is a Backend that can have something to tell the user about a run that goes on all the same.
type Warner interface {
	// Warnings returns what the backend has found so far. It does no I/O.
	Warnings() []Warning
}

// A Warning is one line for the user, with a cause and a cure.
type Warning struct {
	Text string
	// Minor is for a detail that only -v shows. Any other warning is printed if the job starts.
	Minor bool
}
