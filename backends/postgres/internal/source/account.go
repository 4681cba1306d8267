package source

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgpassfile"

	"runlock/backends/internal/sourcetext"
	"runlock/internal/limit"
	"runlock/internal/proc"
)

// rereadTime is how long a new connection waits for the files.
const rereadTime = 200 * time.Millisecond

// An Account is what a login needs.
type Account struct{ User, Password string }

// Reread returns the account for one of the hosts as the source and the password file have it now, since
// a password may be rotated while a job runs. It returns the first one if they cannot tell.
func (s Source) Reread(host int) Account {
	first := Account{s.Hosts[host].User, s.Hosts[host].Password}
	now, _ := limit.Within(rereadTime, "the --postgres account", func() (Account, error) {
		return s.currentSettings().accountFor(s.addresses[host]), nil
	})
	if now.Password == "" {
		return first
	}
	return now
}

// currentSettings does not take those of a file that names another database now. Its password is not for this one.
func (s Source) currentSettings() *settings {
	if !isRegularFile(s.path) {
		return s.settings
	}
	text, err := readFile(s.path)
	if err != nil {
		return s.settings
	}
	now, err := readSettings(text)
	if err != nil || now.database != s.Database {
		return s.settings
	}
	if addresses, _ := now.addresses(); !slices.Equal(addresses, s.addresses) {
		return s.settings
	}
	return now
}

// accountFor looks for the password where the driver does.
func (s *settings) accountFor(a address) Account {
	if !s.namesHost() {
		return Account{}
	}
	account := Account{cmp.Or(s.user, proc.UserName()), cmp.Or(s.password, os.Getenv("PGPASSWORD"))}
	path := cmp.Or(s.driver.effective("passfile"), defaultFile("passfile"))
	if account.Password != "" || !isRegularFile(path) {
		return account
	}
	if !a.isTCP() {
		a.host = "localhost"
	}
	data, _ := limit.ReadFile(path, sourcetext.MaxFileBytes)
	if passwords, err := pgpassfile.ParsePassfile(strings.NewReader(string(data))); err == nil {
		account.Password = passwords.FindPassword(a.host, a.port, s.database, account.User)
	}
	return account
}

// isRegularFile is false for a pipe, which can be read only once.
func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
