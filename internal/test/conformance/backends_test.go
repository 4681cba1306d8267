//go:build linux || windows

package conformance

import (
	"os"
	"strings"
	"time"

	"runlock/backends"
	"runlock/backends/flock"
	"runlock/backends/mysql"
	"runlock/backends/postgres"
	"runlock/internal/test/bed"
	"runlock/internal/test/contract"
)

type backend struct {
	name  string
	setUp func(*site)
}

// allBackends are those of every system, and then those of this one.
var allBackends = append([]backend{
	{"flock", (*site).inDir},
	{"mysql", (*site).onServer},
	{"postgres", (*site).onPostgres},
}, systemBackends...)

func (s *site) inDir() {
	dir := bed.Dir(s)
	s.hosts = [][]string{{"--dir", dir}}
	s.abilities = append([]contract.Ability{contract.Locker, contract.Waiting, contract.Lister}, systemFlockAbilities...)
	s.newBackend = func([]string, time.Duration) backends.Backend { return flock.New(dir, 0) }
	s.recordInFile(dir + "/" + s.name + ".lock.runlock")
	s.breakLock = func() {
		bed.Must(s, os.Rename(bed.Write(s, dir+"/new", ""), dir+"/"+s.name+".lock"))
	}
}

func (s *site) onServer() {
	account := bed.SharedServer(s).Account(s, "")
	db := account.StateDB(s)
	s.hosts = [][]string{{"--mysql", account.URL(), "--state-db", db}}
	s.abilities = []contract.Ability{contract.Locker, contract.Waiting, contract.Expiry, contract.Leaser, contract.Sessions}
	s.newBackend = func(_ []string, lease time.Duration) backends.Backend {
		return mysql.New(mysql.Options{Source: account.URL(), StateDB: db, Lease: lease})
	}
	s.recordInTable(account.Server, db)
	s.connections = func() int { return account.Sessions(s) }
	s.endSession = func(name string) {
		owner := func() int { return account.Int(s, "SELECT IS_USED_LOCK(?)", name) }
		session := owner()
		account.Exec(s, "KILL ?", session)
		bed.Await(s, "the session to end", func() bool { return owner() != session })
	}
	s.endLeases = func() { account.Exec(s, "UPDATE "+db+".runlock_lease SET run = ''") }
	s.breakLock = func() {
		s.endLeases()
		s.endSession(s.name)
	}
}

func (s *site) onPostgres() {
	role := bed.SharedPostgres(s).Role(s)
	s.onPostgresVia(role, role.Addr)
}

func (s *site) onPostgresVia(role bed.Role, addr string) {
	source := role.URLVia(addr)
	s.hosts = [][]string{{"--postgres", source}}
	s.abilities = []contract.Ability{contract.Expiry, contract.Leaser}
	s.newBackend = func(_ []string, lease time.Duration) backends.Backend {
		backend, err := postgres.New(postgres.Options{Source: source, Lease: lease})
		bed.Must(s, err)
		return backend
	}
	exec := func(statements string) string { return role.Exec(s, "SET search_path = "+role.User+"; "+statements) }
	s.connections = func() int { return role.Sessions(s) }
	s.breakLock = func() { exec("DELETE FROM runlock_lease") }
	s.endLeases = s.breakLock
	s.backUp = func() func() {
		exec("CREATE TABLE state AS TABLE runlock_state; CREATE TABLE lease AS TABLE runlock_lease")
		return func() {
			exec("TRUNCATE runlock_lease, runlock_state; INSERT INTO runlock_state TABLE state; INSERT INTO runlock_lease TABLE lease")
		}
	}
	s.rawRecord = func() string {
		row, _ := role.Try("SELECT concat_ws(' ', format, name, run, host, username, program, started, ended) FROM " +
			role.User + ".runlock_state WHERE slot = 1")
		return row
	}
	s.damageRecord = func() { exec("UPDATE runlock_state SET run = ''") }
	s.deleteRecord = func() { exec("DELETE FROM runlock_state") }
	s.ageFormat = func() { exec("UPDATE runlock_state SET format = 2") }
}

func (s *site) recordInFile(path string) {
	s.rawRecord = func() string { return strings.TrimSpace(bed.Read(path)) }
	s.backUp = func() func() {
		saved := bed.Read(path)
		return func() { bed.Must(s, os.Rename(bed.Write(s, path+".restored", saved), path)) }
	}
	s.damageRecord = func() { bed.Write(s, path, "{\"format\":1,\"na\x00\xff") }
	s.deleteRecord = func() { bed.Must(s, os.Remove(path)) }
	s.ageFormat = func() { bed.Write(s, path, `{"format":2,"run":{"a":"later shape"}}`+"\n") }
}

func (s *site) recordInTable(server *bed.Server, db string) {
	table := db + ".runlock_state"
	s.backUp = func() func() {
		tables := []string{table, db + ".runlock_lease"}
		for _, name := range tables {
			server.Exec(s, "CREATE TABLE "+name+"_dump SELECT * FROM "+name)
		}
		return func() {
			for _, name := range tables {
				server.Exec(s, "REPLACE INTO "+name+" SELECT * FROM "+name+"_dump")
			}
		}
	}
	s.rawRecord = func() (row string) {
		_ = server.Admin.QueryRow("SELECT CONCAT_WS(' ', format, name, run, host, user, program, started, ended) FROM " + table + " WHERE slot = 1").Scan(&row)
		return row
	}
	s.damageRecord = func() { server.Exec(s, "UPDATE "+table+" SET run = 'junk'") }
	s.deleteRecord = func() { server.Exec(s, "DELETE FROM "+table) }
	s.ageFormat = func() { server.Exec(s, "UPDATE "+table+" SET format = 2") }
}
