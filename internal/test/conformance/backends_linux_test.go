package conformance

import (
	"flag"
	"os"
	"testing"
	"time"

	"runlock/backends"
	"runlock/backends/mkdir"
	"runlock/internal/test/bed"
	"runlock/internal/test/contract"
)

// lease is short enough to wait out.
const lease = "6s"

var systemFlockAbilities = []contract.Ability{contract.Descriptors}

var systemBackends = []backend{
	{"mkdir", func(s *site) {
		dir := bed.Dir(s)
		s.inSharedDir(dir, dir)
	}},
	{"mkdir-on-two-mounts", func(s *site) {
		dir := bed.Dir(s)
		s.binary = bed.StaticBinary(s) // the race detector sees the same code on one mount
		s.inSharedDir(dir, bed.NewMount(s, dir).Dir, bed.NewMount(s, dir).Dir)
	}},
}

// With -pooled, the suite also runs behind PgBouncer.
func init() {
	flag.BoolFunc("pooled", "add PostgreSQL behind PgBouncer to the backends", func(string) error {
		allBackends = append(allBackends, backend{"pgbouncer", (*site).behindPgBouncer})
		return nil
	})
}

func (s *site) behindPgBouncer() {
	role := bed.SharedPostgres(s).Role(s)
	s.onPostgresVia(role, bed.NewPgBouncer(s, role.Addr))
}

// It runs alone, since a crowd of writers that share two sessions has little time to spare.
func TestSlow_BackendContractBehindPgBouncer(t *testing.T) {
	newSite(t, (*site).behindPgBouncer).keepsTheContract()
}

// inSharedDir has one host for each view of the directory.
func (s *site) inSharedDir(dir string, views ...string) {
	for _, view := range views {
		s.hosts = append(s.hosts, []string{"--shared-dir", view})
	}
	s.abilities = []contract.Ability{contract.Locker, contract.Expiry}
	s.newBackend = func(flags []string, lease time.Duration) backends.Backend {
		return mkdir.New(flags[1], lease)
	}
	slot := dir + "/" + s.name + ".lockdir/1"
	s.recordInFile(slot + "/record")
	s.breakLock = func() { bed.Must(s, os.RemoveAll(slot+"/held")) }
}
