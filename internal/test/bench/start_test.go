//go:build linux

package bench

import (
	"slices"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// withFullHistory runs the command until the lock's history has its full length.
func withFullHistory(b *testing.B, argv []string) []string {
	const fill = `for i in $(seq 110); do "$@" || exit; done`
	bed.Launch(b, bed.Command(append([]string{"sh", "-c", fill, "sh"}, argv...)...)).Wait().Silent(0)
	return argv
}

func BenchmarkStartLocalRun(b *testing.B) {
	args := func() []string { return []string{"--dir", bed.Dir(b), "-E", "1", "/bin/true"} }
	dir := bed.Dir(b)
	compare(b,
		entrant{"runlock", withFullHistory(b, runlock(b, args()...)), 0},
		entrant{lastVersion, withFullHistory(b, lastRelease(b, args()...)), 0},
		entrant{"flock", []string{"flock", "-n", dir + "/flock.lock", "/bin/true"}, 0},
		entrant{"setlock", []string{bed.Tool(b, "setlock", "daemontools"), "-n", dir + "/setlock.lock", "/bin/true"}, 0},
		entrant{"version", runlock(b, "--version"), 0})
}

func BenchmarkStartLocalSkip(b *testing.B) {
	dir := bed.Dir(b)
	args := []string{"--dir", dir, "-n", "job", "-E", "1", "/bin/true"}
	ours := withFullHistory(b, runlock(b, args...))
	bed.HoldWith(b, bed.Simple, "flock", dir+"/job.lock")
	compare(b,
		entrant{"runlock", ours, 1},
		entrant{lastVersion, lastRelease(b, args...), 1},
		entrant{"flock", []string{"flock", "-n", dir + "/job.lock", "/bin/true"}, 1})
}

func BenchmarkStartOnLoopback(b *testing.B) {
	compareOnServers(b, func(addr string) string { return addr }, func() {})
}

func BenchmarkStartAt1ms(b *testing.B)  { compareThroughRelays(b, time.Millisecond) }
func BenchmarkStartAt20ms(b *testing.B) { compareThroughRelays(b, 20*time.Millisecond) }

func compareThroughRelays(b *testing.B, delay time.Duration) {
	var relays []*bed.Relay
	via := func(addr string) string {
		relays = append(relays, bed.NewRelay(b, addr))
		return relays[len(relays)-1].Addr
	}
	compareOnServers(b, via, func() {
		for _, relay := range relays {
			relay.Delay(delay)
		}
	})
}

// compareOnServers reaches each server by way of via, and calls begin once all is set up.
func compareOnServers(b *testing.B, via func(addr string) string, begin func()) {
	account := bed.SharedServer(b).Account(b, "")
	onMySQL := []string{"--mysql", account.URLVia(via(account.Addr))}
	withState := slices.Concat(onMySQL, []string{"--state-db", account.StateDB(b)})
	onPostgres := func() []string { // each release makes its tables in a database of its own
		role := bed.SharedPostgres(b).Role(b).WithDatabase(b, "")
		return []string{"--postgres", role.URLVia(via(role.Addr)) + "&sslmode=disable"}
	}
	job := func(flags []string) []string {
		return slices.Concat(flags, []string{"-n", bed.Unique("job"), "-E", "1", "/bin/true"})
	}
	entrants := []entrant{
		{"state-db", withFullHistory(b, runlock(b, job(withState)...)), 0},
		{"state-db-" + lastVersion, withFullHistory(b, lastRelease(b, job(withState)...)), 0},
		{"postgres", withFullHistory(b, runlock(b, job(onPostgres())...)), 0},
		{"postgres-" + lastVersion, withFullHistory(b, lastRelease(b, job(onPostgres())...)), 0},
		{"mysql", runlock(b, job(onMySQL)...), 0},
		{"etcdctl", []string{bed.Tool(b, "etcdctl", "etcd-client"), "--endpoints", via(startEtcd(b)), "lock", "job", "/bin/true"}, 0},
	}
	begin()
	compare(b, entrants...)
}

func startEtcd(b *testing.B) (addr string) {
	addr = "127.0.0.1:" + bed.FreePort(b)
	endpoint, peer := "http://"+addr, "http://127.0.0.1:"+bed.FreePort(b)
	bed.Launch(b, bed.Command(bed.Tool(b, "etcd", "etcd-server"), "--data-dir", bed.Dir(b)+"/etcd",
		"--listen-client-urls", endpoint, "--advertise-client-urls", endpoint,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))
	health := []string{bed.Tool(b, "etcdctl", "etcd-client"), "--endpoints", endpoint, "endpoint", "health"}
	bed.Await(b, "etcd to start", func() bool { return bed.Command(health...).Run() == nil })
	return addr
}
