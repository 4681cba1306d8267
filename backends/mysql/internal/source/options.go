package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"runlock/backends/internal/sourcetext"
	"runlock/backends/mysql/internal/optionfile"
	"runlock/internal/duration"
	"runlock/internal/limit"
)

// ownGroup is read by runlock alone, so a key there that it does not know is a mistake.
const ownGroup = "runlock"

var groups = []string{"client", "mysql", "client-server", "client-mariadb", "mariadb-client", ownGroup}

// fileSettings are settings, and the options that only decide between them.
type fileSettings struct {
	settings
	protocol string
	// MariaDB's client has switches where MySQL's has ssl-mode.
	sslOff, verifyServer bool
}

func fromOptionFile(path string) (settings, error) {
	path = sourcetext.ExpandHome(path)
	options, err := optionfile.Read(path, groups...)
	if err != nil {
		return settings{}, err
	}
	var s fileSettings
	for _, o := range options {
		if err := s.apply(path, o); err != nil {
			return settings{}, err
		}
	}
	if s.settings == (settings{stateDB: s.stateDB, lease: s.lease, misplacedStateDB: s.misplacedStateDB}) {
		return s.settings, fmt.Errorf("option file %q names no server or account; "+
			"set host, user and password under [runlock]", path)
	}
	if !slices.Contains([]string{"", "tcp", "socket"}, strings.ToLower(s.protocol)) {
		return s.settings, fmt.Errorf("option file %q sets an unknown protocol; use tcp or socket", path)
	}
	return s.resolved(), nil
}

// apply takes an option, ignores it or refuses it. The path is for errors.
func (s *fileSettings) apply(path string, o optionfile.Option) error {
	name, loose := strings.CutPrefix(normalName(o.Name), "loose-")
	if s.set(name, o) {
		return nil
	}
	isKey := isWord(name, "-.")
	isCleared := o.HasValue && o.Value == ""
	mayBeForOthers := o.Group != ownGroup || loose
	switch {
	case o.Group == ownGroup && name == "state-db":
		if o.Value == "" {
			return fmt.Errorf("option file %q has an empty state-db; name a database", path)
		}
		s.stateDB = o.Value
	case o.Group == ownGroup && name == "lease":
		lease, err := duration.From(duration.ShortestLease)(o.Value)
		if err != nil {
			return fmt.Errorf("the lease in option file %q %w", path, err)
		}
		s.lease = lease
	case name == "state-db":
		s.misplacedStateDB = true
	case isKey && choosesOrVerifies(name) && !isCleared:
		return fmt.Errorf("option file %q sets %s, "+
			"which chooses or verifies the server in a way that runlock cannot follow; "+
			"give runlock a file with host, port or socket, and ssl-mode and ssl-ca, in its place",
			path, limit.Shorten(name))
	case isKey && mayBeForOthers:
	case isKey && o.HasValue:
		return fmt.Errorf("option file %q has the unknown key %q in [runlock]; correct it",
			path, limit.Shorten(o.Name))
	default: // such as "host: db", or a password by itself
		return fmt.Errorf("option file %q has a line in [%s] that is no setting; write NAME = VALUE", path, o.Group)
	}
	return nil
}

// choosesOrVerifies is for a key that runlock does not know. Ignoring such a one could lock on
// another server, or skip a check.
func choosesOrVerifies(name string) bool {
	hasPrefix := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	if hasPrefix("ssl-cipher", "tls-cipher", "ssl-fips", "ssl-session") {
		return false
	}
	return abbreviatesAddressKey(name) ||
		hasPrefix("ssl", "tls-", "server-public-key") ||
		hasPrefix("host", "dns-srv", "login-path", "pipe", "shared-memory", "unix-socket")
}

// abbreviatesAddressKey is needed because MariaDB's client takes the beginning of a key for the whole.
func abbreviatesAddressKey(name string) bool {
	startsWithName := func(key string) bool { return strings.HasPrefix(key, name) }
	return len(name) >= 3 && slices.ContainsFunc([]string{"host", "port", "socket", "protocol"}, startsWithName)
}

// set applies an option, and reports whether it is one that runlock knows.
func (s *fileSettings) set(name string, o optionfile.Option) bool {
	texts := map[string]*string{
		"user":                   &s.user,
		"host":                   &s.host,
		"port":                   &s.port,
		"socket":                 &s.socket,
		"protocol":               &s.protocol,
		"ssl-mode":               &s.tls.mode,
		"ssl-ca":                 &s.tls.ca,
		"ssl-capath":             &s.tls.caDir,
		"ssl-cert":               &s.tls.cert,
		"ssl-key":                &s.tls.key,
		"tls-version":            &s.tls.version,
		"server-public-key-path": &s.publicKey,
	}
	if field := texts[name]; field != nil {
		*field = o.Value
		return true
	}
	on := !slices.Contains([]string{"0", "off", "false"}, strings.ToLower(o.Value))
	switch name {
	case "password", "pass":
		if o.HasValue { // a bare one has the client prompt
			s.password = &o.Value
		}
	case "ssl", "enable-ssl":
		s.sslOff = !on
	case "skip-ssl", "disable-ssl":
		s.sslOff = on
	case "ssl-verify-server-cert":
		s.verifyServer = on
	case "skip-ssl-verify-server-cert", "disable-ssl-verify-server-cert":
		s.verifyServer = !on
	case "enable-cleartext-plugin":
		s.cleartext = on
	default:
		return name == "database"
	}
	return true
}

func (s *fileSettings) resolved() settings {
	local := s.host == "" || s.host == "localhost"
	if s.protocol == "" {
		s.useSocket = local && hasLocalSocket
	} else {
		s.useSocket = strings.EqualFold(s.protocol, "socket")
	}
	switch {
	case s.sslOff:
		s.tls.mode = cmp.Or(s.tls.mode, modeDisabled)
	case s.verifyServer:
		s.tls.mode = cmp.Or(s.tls.mode, modeVerifyIdentity)
	}
	return s.settings
}
