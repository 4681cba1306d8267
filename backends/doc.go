// Package backends is the contract between runlock's policy, which is package guard, and the
// kinds of lock, which are the packages below this one. Both import it, and neither imports the other.
//
// A backend locks, inspects and stores. It leaves it to guard to wait for a holder or through an outage,
// and it never prints. Each implements [Backend], and at least one of [Locker] and [Leaser]:
//
//	          flock  mkdir  MySQL  PostgreSQL
//	Backend     x      x      x      x        reads, stores and inspects
//	Locker      x      x      x               has a Lock of its own
//	Leaser                    x      x        stores leases, which guard takes and renews
//	Sessions                  x               has both, and its own lock goes with a connection
//	Lister      x                             has locks outside its own directory
//
// MySQL stores leases only if it has a state database; see [Terms].
// Assert each interface at compile time, since a mistyped method would drop it silently.
package backends
