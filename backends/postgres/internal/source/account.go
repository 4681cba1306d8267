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

// Reread returns the account for each host as the source and the password file have it now, since a password
// may be rotated while a job runs. Where they have no password, it returns the first account.
func (s Source) Reread() []Account {
	found, _ := limit.Within(rereadTime, "the --postgres account", func() (found []Account, _ error) {
		now := s.currentSettings()
		for _, a := range s.addresses {
			found = append(found, now.accountFor(a))
		}
		return found, nil
	})
	accounts := make([]Account, len(s.Hosts))
	for i, host := range s.Hosts {
		accounts[i] = Account{host.User, host.Password}
		if found != nil && found[i].Password != "" {
			accounts[i] = found[i]
		}
	}
	return accounts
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
	if err != nil || !now.isSamePlace(s.settings) || checkNames(Source{User: now.user, Database: now.database}) != nil {
		return s.settings
	}
	return now
}

func (s *settings) isSamePlace(other *settings) bool {
	addresses, _ := s.addresses()
	otherAddresses, _ := other.addresses()
	return slices.Equal(addresses, otherAddresses) && s.database == other.database &&
		slices.Equal(s.routing, other.routing) && projectOf(s.user) == projectOf(other.user)
}

// projectOf returns the end of a name such as postgres.PROJECT or app@SERVER, by which some proxies choose the server.
func projectOf(user string) string {
	if i := strings.LastIndexAny(user, ".@"); i >= 0 {
		return user[i:]
	}
	return ""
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
