package source

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"runlock/backends/internal/urlparam"
	"runlock/internal/duration"
)

// harmless are the parameters of drivers and frameworks that say nothing about where the locks are, or how safely
// they are reached. runlock always uses the primary. Like every table of parameters, it has them as urlparam.Key returns them.
var harmless = strings.Fields(`
	applicationname fallbackapplicationname charset clientencoding encoding timezone serverversion pgbouncer supa
	pool pooltimeout poolmode connectionlimit connmaxage connhealthchecks atomicrequests disableserversidecursors
	timeout connecttimeout logintimeout sockettimeout statementtimeout checkouttimeout idletimeout reapingfrequency
	preparedstatements preparethreshold statementcachesize preparedstatementcachesize rewritebatchedinserts
	keepalives keepalivesidle keepalivesinterval keepalivescount tcpkeepalive tcpusertimeout sslcompression uselibpqcompat
	targetsessionattrs targetservertype loadbalancehosts hostrecheckseconds`)

// forDriver has libpq's names of the parameters that the driver gets as they are.
var forDriver = strings.Fields(`
	passfile sslrootcert sslcert sslkey sslpassword sslcertmode sslsni sslnegotiation channel_binding require_auth`)

// placeWords are parts of the names that speak of where the tables are, or whose they are.
const placeWords = `(?i)schema|search.?path|database|catalog|service|^db|db$|role|authoriz|gss|krb`

// settings are what a source says.
type settings struct {
	user, password, database, schema string
	urlHosts                         string   // as in "a:5432,b"
	hosts                            []string // those that parameters name
	ports                            string
	sslMode, ssl                     string
	verifies, trustsAnyone           bool   // by a framework's own parameter
	verifyingCA                      string // the parameter ca. Unlike sslrootcert, it counts beside a weaker sslmode too
	driver                           driverParams
	routing                          []string // the options by which a provider's proxy finds the server
	lease                            time.Duration

	isJDBC   bool
	rawQuery string
	unknown  url.Values
}

func newSettings() *settings { return &settings{driver: driverParams{}, unknown: url.Values{}} }

// apply follows a parameter, ignores it, or notes it as unknown.
func (s *settings) apply(name, value string) error {
	key := urlparam.Key(name)
	if i := slices.IndexFunc(forDriver, func(known string) bool { return urlparam.Key(known) == key }); i >= 0 {
		s.driver[forDriver[i]] = value
		return nil
	}
	switch key {
	case "user", "username":
		return setOnce(&s.user, value, "users")
	case "password":
		return setOnce(&s.password, value, "passwords")
	case "dbname", "database":
		return setOnce(&s.database, value, "databases")
	case "port":
		return setOnce(&s.ports, value, "ports")
	case "sslmode":
		return setOnce(&s.sslMode, strings.ToLower(value), "values of sslmode")
	case "ca":
		if value == "" {
			return errors.New("its parameter ca is empty; give it the CA's file, or remove it")
		}
		return setOnce(&s.verifyingCA, value, "CAs")
	case "schema":
		return setOnce(&s.schema, value, "schemas")
	case "searchpath", "schemasearchpath", "currentschema":
		return s.applySearchPath(value)
	case "lease":
		lease, err := duration.From(duration.ShortestLease)(value)
		if err != nil {
			return fmt.Errorf("its lease %w", err)
		}
		s.lease = lease
	case "options":
		return s.applyOptions(value)
	case "host":
		s.hosts = append(s.hosts, value)
	case "ssl":
		s.ssl = strings.ToLower(value)
	default:
		s.applyByValue(name, value)
	}
	return nil
}

// applyByValue is for the parameters that are known only with certain values.
func (s *settings) applyByValue(name, value string) {
	key := urlparam.Key(name)
	switch key + "=" + value {
	case "sslaccept=strict", "sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory":
		s.verifies = true
	case "sslaccept=accept_invalid_certs", "sslfactory=org.postgresql.ssl.NonValidatingFactory":
		s.trustsAnyone = true
	case "gssencmode=disable", "gssencmode=prefer":
	default:
		if !slices.Contains(harmless, key) {
			s.unknown.Set(name, value)
		}
	}
}

func setOnce(field *string, value, plural string) error {
	if *field != "" && *field != value {
		return fmt.Errorf("it has two %s; drop one", plural)
	}
	*field = value
	return nil
}

// applySearchPath takes the first schema of the path, where the server would create a table.
func (s *settings) applySearchPath(path string) error {
	match := regexp.MustCompile(`^\s*(?:"([^"$]+)"|([^\s",$'\\]+))\s*(?:,|$)`).FindStringSubmatch(path)
	if match == nil {
		return errors.New("its search path does not begin with a schema that is the same for every user; " +
			"name one, as in schema=public")
	}
	quoted, plain := match[1], match[2]
	return setOnce(&s.schema, quoted+strings.ToLower(plain), "schemas")
}

// applyOptions reads the server's command line: -c NAME=VALUE and --NAME=VALUE. Some frameworks write a space as a plus.
func (s *settings) applyOptions(options string) error {
	word := regexp.MustCompile(`(?:[^\s+\\]|\\.)+`)
	for _, option := range word.FindAllString(options, -1) {
		if option == "-c" {
			continue
		}
		setting := strings.TrimPrefix(strings.TrimPrefix(option, "--"), "-c")
		name, value, hasValue := strings.Cut(strings.ReplaceAll(setting, `\ `, " "), "=")
		switch key := urlparam.Key(name); {
		case !hasValue:
			return errors.New("its options cannot be read; write each as -c NAME=VALUE")
		case key == "searchpath":
			if err := s.applySearchPath(value); err != nil {
				return err
			}
		case slices.Contains([]string{"endpoint", "project", "reference"}, key):
			s.routing = append(s.routing, option)
		default:
			s.applyByValue(name, value)
		}
	}
	return nil
}

// ignored returns the names of the unknown parameters, or an error if one of them cannot be ignored.
func (s *settings) ignored() ([]string, error) {
	ignored, err := urlparam.Ignore(s.unknown, s.rawQuery)
	for name, value := range s.unknown {
		if err == nil && regexp.MustCompile(placeWords).MatchString(name) {
			err = fmt.Errorf("the unknown parameter %q may be about the database, the schema or the account",
				urlparam.PrintableName(name, value[0]))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; runlock takes host, port, dbname, schema, lease, user, password, passfile, "+
			"sslmode, sslrootcert, sslcert and sslkey", err)
	}
	return ignored, nil
}
