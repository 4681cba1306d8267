// Package lock takes a lock, renews it, and tells when it is lost.
//
// A [Source] hands out a [Lock] of one of two kinds. A plain one is the backend's own lock and nothing more.
// A leased one is a stored lease, with or without a session. A [Keeper] renews either kind while the job runs,
// and a [Group] has all locks of one job. [Rivals] keep readers and writers apart.
//
// # Leases
//
// A lease is a row in a server's storage that names a run and lasts for a term. A run takes it by
// compare-and-set, and only if it has ended or lapsed. Two holders cannot overlap, because:
//
//   - The lease lasts a whole term from when the server wrote it.
//   - The holder counts from when it sent that write, which is earlier.
//   - Its job is dead by nine tenths of the term, unless a later write was answered (see [Keeper]).
//
// # Sessions
//
// Some backends also have a lock that goes with a connection, here called the session. It makes runs
// queue, and it excludes applications and runs that keep no leases. A newcomer needs both: it takes
// the session, and then the lease. If the lease is another run's, it lets the session go.
//
// A holder needs only one of the two, so that neither a restart nor a locked table stops its job:
//
//   - While it has the session on the only writable server, no newcomer gets as far as the lease.
//     In a cluster the session proves nothing, and only the lease counts.
//   - A heartbeat that renews only the session leaves the lease one interval behind. That is under
//     a tenth of the term, so the lease still outlasts the job.
//
// Three gaps remain, and docs/rare-cases.md lists them. If the lease cannot be written for longer and
// the session is then lost, the holder stops as one without a lease does. It does the same if a client
// without lease support takes the session. And a promoted replica may not have the lease yet.
package lock
