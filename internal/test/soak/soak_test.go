//go:build linux

package soak

import (
	"flag"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of every choice; timing still varies")
	lanes  = flag.Int("lanes", 2, "locks of each backend, which are soaked side by side; the first has readers, and the next --slots")
	runs   = flag.Int("runs", 80, "jobs to run on each lock, at least")
	more   = flag.Bool("clusters", false, "add one lock each on Galera, behind PgBouncer, and on promoted standbys")
	faults = flag.Int("faults", 8, "faults to inject into each lock")
)

func TestMain(m *testing.M) { bed.Main(m) }

type backend struct {
	name  string
	setUp func(*lane)
}

// backends set up a lane's hosts, and add the faults that only their backend can have.
var backends = []backend{
	{"flock", func(l *lane) {
		for range hostsPerLane {
			l.hosts = append(l.hosts, host{flags: []string{"--dir", l.dir}})
		}
		deleteFile := faultKind{inject: func(*victim) { bed.Must(l, os.Remove(l.dir+"/"+l.name+".lock")) }}
		l.kinds = append(l.kinds, deleteFile)
	}},
	{"mysql", func(l *lane) {
		server := bed.NewServer(l)
		account := server.Account(l, "")
		l.onServers(account, []string{"--state-db", account.StateDB(l)}, server)
		l.lease, l.leased = 2*shortLease, true
		restart := func(sig syscall.Signal) faultKind {
			return faultKind{inject: func(v *victim) {
				v.timeOutage(func() {
					server.Stop(sig)
					server.Start(l)
				})
			}}
		}
		l.kinds = append(l.kinds, longStall, cut, killConnection(server), restart(syscall.SIGTERM), restart(syscall.SIGKILL))
	}},
	{"mysql-without-leases", func(l *lane) {
		account := bed.SharedServer(l).Account(l, "")
		l.onServers(account, nil, account.Server)
		l.storesNothing = true
		l.kinds = append(l.kinds, stall, cut, killConnection(account.Server))
	}},
	{"postgres", onPostgres},
	{"mkdir", func(l *lane) {
		shared := bed.Dir(l)
		for range hostsPerLane {
			mount := bed.NewMount(l, shared)
			l.hosts = append(l.hosts, host{[]string{"--shared-dir", mount.Dir}, mount})
		}
		l.kinds = append(l.kinds, stall, cut)
	}},
}

// onServers deals the hosts out to the servers, each by way of a relay.
func (l *lane) onServers(account bed.Account, flags []string, servers ...*bed.Server) {
	for i := range hostsPerLane {
		relay := bed.NewRelay(l, servers[i%len(servers)].Addr)
		l.hosts = append(l.hosts, host{append([]string{"--mysql", account.URLVia(relay.Addr)}, flags...), relay})
	}
}

func killConnection(server *bed.Server) faultKind {
	return faultKind{overlap: killOverlap, inject: func(v *victim) {
		v.timeOutage(func() { server.Exec(v.lane, "KILL ?", server.Int(v.lane, "SELECT IS_USED_LOCK(?)", v.lane.name)) })
	}}
}

// onGalera gives each host a node of its own. While that is down, the host's name for it leads to the next.
func onGalera(l *lane) {
	nodes := bed.NewGalera(l, hostsPerLane)
	account := nodes[0].Account(l, "")
	l.onServers(account, []string{"--state-db", account.StateDB(l)}, nodes...)
	commitOn := func(node *bed.Server) { node.Exec(l, "CREATE DATABASE "+bed.Unique("mark")) }
	for _, node := range nodes {
		commitOn(node) // and so it has the grants
	}
	l.lease, l.leased = 3*shortLease, true
	killNode := faultKind{inject: func(v *victim) {
		own, next, relay := nodes[v.host], nodes[(v.host+1)%len(nodes)], v.link.(*bed.Relay)
		v.timeOutage(func() {
			own.Stop(syscall.SIGKILL)
			relay.Redirect(next.Addr)
			commitOn(next)
		})
		own.Start(l)
		own.AwaitSynced(l)
		relay.Redirect(own.Addr)
	}}
	l.kinds = append(l.kinds, longStall, cut, killNode, killNode)
}

func newLane(t *testing.T, binary string, number uint64, setUp func(*lane)) *lane {
	l := &lane{
		history: history{lease: shortLease}, T: t, binary: binary, name: bed.Unique("soak"), dir: bed.Dir(t),
		random: rand.New(rand.NewPCG(*seed, number)), kinds: []faultKind{killRunlock, killShell, killAtRandom, killWaiter, pileUp},
	}
	bed.Must(t, syscall.Mkfifo(l.dir+"/silence", 0o600))
	setUp(l)
	if !l.storesNothing {
		l.kinds = append(l.kinds, stop, replace)
		l.hasReaders = number%2 == 0
	}
	return l
}

func TestSlow_Soak(t *testing.T) {
	soaked := backends
	if *more {
		soaked = append(soaked, backend{"galera", onGalera}, backend{"pgbouncer", behindPgBouncer}, backend{"standby", onStandbys})
	}
	for b, backend := range soaked {
		t.Run(backend.name, func(t *testing.T) {
			t.Parallel()
			lanes := *lanes
			if b >= len(backends) {
				lanes = 1
			}
			reports := make(chan report, lanes)
			t.Cleanup(func() {
				var total report
				for len(reports) > 0 {
					total.add(<-reports)
				}
				t.Logf("seed %d: %v", *seed, total)
			})
			for i := range lanes {
				t.Run("lane", func(t *testing.T) {
					t.Parallel()
					r := newLane(t, bed.StaticBinary(t), uint64(b<<16+i), backend.setUp).soak(*runs, *faults)
					reports <- r
					for _, finding := range r.findings() {
						t.Error(finding)
					}
				})
			}
		})
	}
}

func TestSlow_CheckerCatchesABuildThatDoesNotLock(t *testing.T) {
	// Each run takes a lock of its own.
	broken := bed.Mutant(t, "guard/acquire/acquire.go", "Name: a.Name, Slot: slot", "Name: a.Name + string(a.Run), Slot: slot")
	for _, backend := range backends {
		t.Run(backend.name, func(t *testing.T) {
			t.Parallel()
			r := newLane(t, broken, 0, backend.setUp).soak(200, 0)
			t.Log(r)
			if len(r.overlaps) == 0 {
				t.Error("the checker saw no overlap")
			}
		})
	}
}
