package cmd

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/spf13/pflag"

	"runlock/backends"
	"runlock/backends/flock"
	"runlock/backends/mysql"
	"runlock/backends/postgres"
	"runlock/internal/duration"
	"runlock/internal/lockpath"
)

// backendFlags choose a backend. No variable does: one that went missing would turn a cluster's
// lock into a local one.
type backendFlags struct {
	dir, mysql, postgres, stateDB, sharedDir setting[string]
	lease                                    setting[time.Duration]
	allowUnsafe                              bool
}

func (f *backendFlags) define(flags *pflag.FlagSet) {
	f.dir.define(flags, "dir", "", "DIR", anyText, "keep flock files in DIR")
	f.mysql.define(flags, "mysql", "", "SOURCE", anyText,
		"lock on MySQL: URL, DSN, option file or env:VAR")
	f.stateDB.define(flags, "state-db", "", "DB", anyText,
		"keep leases and records in this MySQL database")
	flags.BoolVar(&f.allowUnsafe, "allow-unsafe-server", false,
		"accept a read-only or multi-primary server")
	f.postgres.define(flags, "postgres", "", "SOURCE", anyText,
		"lock on PostgreSQL: URL, file or env:VAR")
	f.sharedDir.define(flags, "shared-dir", "", "DIR", anyText,
		"lock by mkdir in DIR, which several hosts mount")
	f.lease.define(flags, "lease", "", "D", duration.From(duration.ShortestLease),
		"how long a dead host's lock lasts (default 30s)")
	refuseSecondValue(&f.dir, &f.mysql, &f.postgres, &f.stateDB, &f.sharedDir)
}

func (f *backendFlags) open() (backends.Backend, error) {
	switch {
	case moreThanOne(f.dir.given, f.mysql.given, f.postgres.given, f.sharedDir.given):
		return nil, errors.New("--dir, --mysql, --postgres and --shared-dir each choose a backend; keep one")
	case f.mysql.given:
		return mysql.New(mysql.Options{
			Source:      f.mysql.value,
			StateDB:     f.stateDB.value,
			Lease:       f.lease.value,
			AllowUnsafe: f.allowUnsafe,
		}), nil
	case f.postgres.given && f.stateDB.given:
		return nil, errors.New("--postgres keeps its tables in the database that it names, so it takes no --state-db; drop that")
	case f.stateDB.given:
		return nil, errors.New("--state-db means nothing without --mysql; add that, or drop it")
	case f.allowUnsafe:
		return nil, errors.New("--allow-unsafe-server means nothing without --mysql; add that, or drop it")
	case f.postgres.given:
		return postgres.New(postgres.Options{Source: f.postgres.value, Lease: f.lease.value})
	case f.sharedDir.given:
		return openSharedDir(f.sharedDir.value, f.lease.or(duration.DefaultLease))
	}
	return flock.New(f.dir.or(os.Getenv("RUNLOCK_DIR")), f.lease.value), nil
}

func (f *backendFlags) isFlock() bool {
	return !f.mysql.given && !f.postgres.given && !f.sharedDir.given
}

// lacksDirectory reports whether the flags choose the flock backend, in a directory that does not
// exist.
func (f *backendFlags) lacksDirectory() bool {
	if !f.isFlock() {
		return false
	}
	_, err := os.Stat(cmp.Or(f.dir.value, os.Getenv("RUNLOCK_DIR"), flock.DefaultDir()))
	return err != nil
}

// isDefault reports whether the locks are in the user's default directory.
func (f *backendFlags) isDefault() bool {
	return f.isFlock() && !f.dir.given && os.Getenv("RUNLOCK_DIR") == ""
}

// allUsersPlace is where --all-users looks.
const allUsersPlace = "the default directories of all users"

// checkAllUsers takes the lock's name, if one is given.
func (f *backendFlags) checkAllUsers(name string) error {
	switch {
	case !f.isFlock(), f.dir.given, f.stateDB.given, lockpath.Is(name):
		return errors.New("--all-users is for the default directories, and takes no backend flag or lock file; drop one")
	case !isSuperuser():
		return errors.New("only root can use every user's directory; use sudo, or drop --all-users")
	}
	return nil
}
