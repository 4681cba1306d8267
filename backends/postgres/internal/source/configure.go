package source

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"runlock/backends/internal/sourcetext"
	"runlock/internal/limit"
	"runlock/internal/proc"
)

// maxNameBytes is where the server cuts a name short.
const maxNameBytes = 63

func (s *settings) configure() (Source, error) {
	ignored, err := s.ignored()
	if err != nil {
		return Source{}, err
	}
	source := Source{
		User:     cmp.Or(s.user, proc.UserName()),
		Database: s.database,
		Schema:   cmp.Or(s.schema, "public"),
		Ignored:  ignored,
	}
	addresses, err := s.addresses()
	if err != nil {
		return Source{}, err
	}
	if err := checkNames(source); err != nil {
		return Source{}, err
	}
	params, err := s.driverParams(source)
	if err != nil {
		return Source{}, err
	}
	files := newDriverFiles()
	var servers []string
	for _, a := range addresses {
		params["host"], params["port"] = a.host, a.port
		config, err := s.driverConfig(params, files)
		if err != nil {
			return Source{}, err
		}
		if len(addresses) > 1 { // a lone standby refuses the first query anyway
			config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
		}
		source.Hosts = append(source.Hosts, config)
		servers = append(servers, a.String())
	}
	slices.Sort(servers)
	source.Servers = strings.Join(servers, ",")
	return source, nil
}

func checkNames(source Source) error {
	names := source.User + source.Database + source.Schema
	switch {
	case source.Database == "":
		return errors.New("it names no database; add /DATABASE to the URL, or dbname=DATABASE")
	case strings.ContainsAny(names, "=\x00"), strings.Contains(names, "://"):
		// As in user=app;password=secret or dbname=URL. The server's refusal would quote that.
		return errNoSource
	case len(source.Schema) > maxNameBytes, strings.HasPrefix(source.Schema, "pg_"): // pg_temp is each session's own
		return fmt.Errorf("its schema is a system's, or has over %d bytes; name another", maxNameBytes)
	}
	return sourcetext.CheckLengths(source.User, source.Database)
}

// driverParams returns all but the address.
func (s *settings) driverParams(source Source) (map[string]string, error) {
	params := maps.Clone(s.driver)
	params["user"], params["dbname"], params["password"] = source.User, source.Database, s.password
	if s.verifyingCA != "" {
		if other := params["sslrootcert"]; other != "" && other != s.verifyingCA {
			return nil, errors.New("it has two CAs; drop one")
		}
		params["sslrootcert"] = s.verifyingCA
	}
	// To Prisma, sslcert is the CA's. To libpq it is the client's, and then comes with a key.
	if params["sslcert"] != "" && params["sslkey"] == "" && os.Getenv("PGSSLKEY") == "" {
		params["sslrootcert"] = cmp.Or(params["sslrootcert"], params["sslcert"])
		params["sslcert"] = ""
	}
	var err error
	params["sslmode"], err = s.tlsMode()
	maps.DeleteFunc(params, func(_, value string) bool { return value == "" })
	return params, err
}

// tlsMode returns libpq's sslmode, or nothing if the source does not speak of it.
func (s *settings) tlsMode() (string, error) {
	mode := cmp.Or(s.sslMode, s.ssl)
	switch mode {
	case "", "disable", "allow", "prefer", "require", "verify-ca", "verify-full":
	case "false", "0":
		mode = "disable"
	case "no-verify":
		mode = "require"
	case "true", "1":
		mode = "require"
		if s.isJDBC && !s.trustsAnyone {
			mode = "verify-full"
		}
	default:
		return "", errors.New("its sslmode is unknown; use disable, prefer, require, verify-ca or verify-full")
	}
	if s.verifies && mode != "disable" {
		return "verify-full", nil
	}
	if s.verifyingCA != "" && cmp.Or(mode, os.Getenv("PGSSLMODE")) != "verify-full" {
		return "verify-ca", nil
	}
	return mode, nil
}

func (s *settings) driverConfig(params map[string]string, files *driverFiles) (*pgconn.Config, error) {
	if err := files.check(params); err != nil {
		return nil, err
	}
	config, err := files.parse(params)
	if err != nil { // only the inner error is free of the text
		cause := cmp.Or(errors.Unwrap(err), errors.New("a value is unknown"))
		return nil, fmt.Errorf("%s; check its parameters for TLS and for logging in", limit.Shorten(cause.Error()))
	}
	if !s.namesHost() {
		config.Password = ""
	}
	// A pooler refuses most others.
	config.RuntimeParams = map[string]string{"application_name": "runlock", "client_encoding": "UTF8"}
	if len(s.routing) > 0 {
		config.RuntimeParams["options"] = strings.Join(s.routing, " ")
	}
	return config, nil
}

var environment sync.Mutex

// parseWithoutVariables hides the variables with which the driver would fill in what a source leaves out, since
// cron and a login must reach the same place. Those for the password and for TLS stay. The job gets them all.
func parseWithoutVariables(params map[string]string) (*pgconn.Config, error) {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	var text strings.Builder
	for name, value := range params {
		fmt.Fprintf(&text, "%s='%s' ", name, quote.Replace(value))
	}
	environment.Lock()
	defer environment.Unlock()
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		upper := strings.ToUpper(name) // Windows ignores the case
		if strings.HasPrefix(upper, "PG") && !strings.HasPrefix(upper, "PGPASS") && !strings.HasPrefix(upper, "PGSSL") {
			_ = os.Unsetenv(name)
			defer func() { _ = os.Setenv(name, value) }()
		}
	}
	return pgconn.ParseConfig(text.String())
}
