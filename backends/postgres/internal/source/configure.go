package source

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"runlock/backends/internal/sourcetext"
	"runlock/internal/proc"
)

// maxNameBytes is where the server cuts a name short.
const maxNameBytes = 63

func (s *settings) configure() (Source, error) {
	if err := refuseVariables(); err != nil {
		return Source{}, err
	}
	ignored, err := s.ignored()
	if err != nil {
		return Source{}, err
	}
	source := Source{
		User:     cmp.Or(s.user, proc.UserName()),
		Database: s.database,
		Schema:   cmp.Or(s.schema, "public"),
		Ignored:  ignored,
		Lease:    s.lease,
		settings: s,
	}
	addresses, err := s.addresses()
	if err != nil {
		return Source{}, err
	}
	if err := checkNames(source); err != nil {
		return Source{}, err
	}
	if err := s.translateTLS(); err != nil {
		return Source{}, err
	}
	source.addresses = addresses
	err = s.addHosts(&source, addresses)
	return source, err
}

func (s *settings) addHosts(source *Source, addresses []address) error {
	params := s.driver
	params["user"], params["dbname"], params["password"] = source.User, source.Database, s.password
	// A pooler refuses most other parameters for the server.
	params["application_name"], params["client_encoding"] = "runlock", "UTF8"
	params["options"] = strings.Join(s.routing, " ")
	piped, err := params.checkFiles(addresses)
	if err != nil {
		return err
	}
	var servers []string
	for _, a := range addresses {
		config, err := params.configFor(a, piped)
		if err != nil {
			return err
		}
		if !s.namesHost() {
			config.Password = ""
		}
		source.Hosts = append(source.Hosts, config)
		servers = append(servers, net.JoinHostPort(a.host, a.port))
	}
	slices.Sort(servers)
	source.Servers = strings.Join(servers, ",")
	return nil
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

// translateTLS puts what the frameworks say about TLS in libpq's terms.
func (s *settings) translateTLS() (err error) {
	params := s.driver
	if s.verifyingCA != "" {
		if other := params["sslrootcert"]; other != "" && other != s.verifyingCA {
			return errors.New("it has two CAs; drop one")
		}
		params["sslrootcert"] = s.verifyingCA
	}
	// To Prisma, sslcert is the CA's. To libpq it is the client's, and then comes with a key.
	if params.effective("sslkey") == "" {
		params["sslrootcert"] = cmp.Or(params["sslrootcert"], params["sslcert"])
		params["sslcert"] = ""
	}
	params["sslmode"], err = s.tlsMode()
	return err
}

// tlsMode returns libpq's sslmode, or nothing if the source does not speak of it.
func (s *settings) tlsMode() (string, error) {
	mode := cmp.Or(s.sslMode, s.ssl)
	if mode == "" && os.Getenv("PGSSLMODE") == "" && os.Getenv("PGREQUIRESSL") == "1" {
		mode = "require"
	}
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
