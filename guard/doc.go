// Package guard runs a job under a lock. It holds all of runlock's policy, and prints nothing.
// Package backends says what it needs of a kind of lock.
//
// [Run] is the life of a run. [Survey], [Stop], [SetPause] and [Forget] act on a lock from outside.
// The work is done by the packages below this one, each of which says what it owns and promises:
//
//	acquire    gets the locks or says why not: pauses, slots, readers, waiting, --replace, outages
//	lock       takes and renews it, and says by when the job must be dead if it is lost
//	state      the record, the history and the window of --once-per
//	supervise  the job, from its start until all of it is gone
//	health     what status shows
//
// # Why two holders cannot overlap
//
// A backend gives a lock to one run at a time, until that run releases it, dies, or lets its lease run out.
//
//  1. The job starts only after the lock is taken, and only if its keeper still counts it as held.
//  2. Run releases the lock only after supervise has seen the job gone.
//  3. The keeper counts the lease from when a heartbeat was sent, which is before the backend counts it from.
//     If none is answered, supervise kills the job by nine tenths of the lease.
//  4. If runlock is suspended then, the kernel kills it before the lease ends.
//  5. If runlock dies, the kernel kills the job. A process that escapes that keeps the lock busy on its host.
//
// docs/guarantees.md lists the faults that break one of these.
//
// # Words
//
//   - A lease is the time for which a lock outlives a holder that has gone silent. A heartbeat restarts it.
//   - A record describes the current or last run of a lock. A history lists the runs before.
//   - A window is one period of the clock for --once-per, such as a day.
//   - A fence is a number that grows with each run that takes a stored lease.
//   - A reader shares its lock, and a writer does not. Each is a rival of the other kind.
//   - A guest is a run at a lock that its job needs besides its own. It adds nothing to that lock's history.
//   - A survivor is a process that is left of a job whose runlock was killed.
package guard
