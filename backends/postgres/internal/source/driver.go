package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"runlock/backends/internal/sourcetext"
	"runlock/internal/limit"
)

// driverParams are by libpq's names. An empty one counts as absent.
type driverParams map[string]string

// effective returns a parameter for the password or for TLS, or else its variable, as in PGSSLMODE.
func (p driverParams) effective(name string) string {
	return cmp.Or(p[name], os.Getenv("PG"+strings.ToUpper(name)))
}

// configFor configures one host. Given a list, the driver would look up only the first host in the
// password file, and would read a piped CA again for each host.
func (p driverParams) configFor(a address, piped map[string][]byte) (*pgconn.Config, error) {
	p = maps.Clone(p)
	p["host"], p["port"] = a.host, a.port
	for name, data := range piped { // the driver takes only paths, so it gets a new pipe
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer func() { _ = reader.Close() }()
		go func() {
			_, _ = writer.Write(data)
			_ = writer.Close()
		}()
		p[name] = fmt.Sprint("/dev/fd/", reader.Fd())
	}
	config, err := parseWithoutVariables(p.connString())
	if err != nil { // only the inner error is free of the text
		cause := cmp.Or(errors.Unwrap(err), errors.New("a value is unknown"))
		return nil, fmt.Errorf("%s; check its parameters and the PG variables for TLS and for logging in",
			limit.Shorten(cause.Error()))
	}
	return config, nil
}

// connString is needed because the driver makes a configuration from nothing but a string.
func (p driverParams) connString() string {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	var text strings.Builder
	for name, value := range p {
		if value != "" {
			fmt.Fprintf(&text, "%s='%s' ", name, quote.Replace(value))
		}
	}
	return text.String()
}

// refuseVariables fails if a variable asks psql for a check of the server that the driver cannot make.
func refuseVariables() error {
	for _, v := range []struct{ name, strictValue string }{
		{"PGSSLCRL", ""}, {"PGSSLCRLDIR", ""}, {"PGREQUIREPEER", ""},
		{"PGGSSENCMODE", "require"}, {"PGSSLMINPROTOCOLVERSION", "TLSv1.3"},
	} {
		value := os.Getenv(v.name)
		if value != "" && (v.strictValue == "" || strings.EqualFold(value, v.strictValue)) {
			return fmt.Errorf("%s asks for a check of the server that runlock cannot make; unset it for runlock", v.name)
		}
	}
	return nil
}

var environment sync.Mutex

// parseWithoutVariables hides the variables with which the driver would fill in what a source
// leaves out, since cron and a login must reach the same place. Those for logging in and for TLS
// stay. The job gets them all.
func parseWithoutVariables(connString string) (*pgconn.Config, error) {
	environment.Lock()
	defer environment.Unlock()
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		upper := strings.ToUpper(name) // Windows ignores the case
		stays := strings.HasPrefix(upper, "PGPASS") || strings.HasPrefix(upper, "PGSSL") ||
			upper == "PGREQUIREAUTH" || upper == "PGCHANNELBINDING"
		if strings.HasPrefix(upper, "PG") && !stays {
			_ = os.Unsetenv(name)
			defer func() { _ = os.Setenv(name, value) }()
		}
	}
	return pgconn.ParseConfig(connString)
}

// checkFiles refuses a file that is over a limit, since the driver has no limits. It leaves any
// other fault to the driver, to which a missing file may be none. It returns what was in each pipe
// that it has emptied, by parameter.
func (p driverParams) checkFiles(addresses []address) (map[string][]byte, error) {
	piped := map[string][]byte{}
	for _, name := range p.filesInUse(addresses) {
		path := cmp.Or(p.effective(name), defaultFile(name))
		if err := checkFile(name, path, piped); err != nil {
			return nil, fmt.Errorf("%s %q: %w", name, limit.Shorten(path), err)
		}
	}
	return piped, nil
}

// filesInUse returns the parameters whose files the driver reads.
func (p driverParams) filesInUse(addresses []address) (names []string) {
	if p.effective("password") == "" {
		names = append(names, "passfile")
	}
	if !slices.ContainsFunc(addresses, address.isTCP) {
		return names
	}
	if p.effective("sslrootcert") != "system" {
		names = append(names, "sslrootcert")
	}
	if p.effective("sslmode") == "disable" || p.effective("sslcertmode") == "disable" {
		return names
	}
	return append(names, "sslcert", "sslkey")
}

func checkFile(name, path string, piped map[string][]byte) error {
	info, err := os.Stat(path)
	isPipe := err == nil && info.Mode()&fs.ModeNamedPipe != 0
	if isPipe && (name == "sslcert" || name == "sslkey") {
		return errors.New("it is a pipe, and each login reads it again; give a regular file")
	}
	data, err := limit.ReadFile(path, sourcetext.MaxFileBytes)
	if limit.Exceeded(err) {
		return err
	}
	if isPipe && err == nil {
		piped[name] = data
	}
	return nil
}
