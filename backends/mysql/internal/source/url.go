package source

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"runlock/backends/internal/urlparam"
)

var errBadURL = errors.New("cannot read the --mysql URL; " +
	"write mysql://USER:PASSWORD@HOST:PORT?NAME=VALUE&NAME=VALUE, " +
	"and percent-encode characters such as / ? # % ; and space in the password")

// schemes are those of the usual frameworks. SQLAlchemy adds "+" and a driver.
var schemes = []string{"mysql", "mariadb", "mysql2", "mysqli", "pdo-mysql", "trilogy", "mysqlgis", "mysql-connector"}

// socketAsHost matches Django's USER@%2Fpath%2Fsock/DB, which url.Parse refuses. It captures the
// account, the socket, and what follows a port if there is one.
const socketAsHost = `^([^/?]*@)?(%2[fF][^/?@]*?)(?::\d*)?([/?].*)?$`

// isURL tells a URL from a DSN, whose password may have "://" in it.
func isURL(source string) bool {
	scheme, _, hasScheme := strings.Cut(source, "://")
	if !hasScheme {
		return false
	}
	return isWord(scheme, "+-_.") || strings.HasPrefix(normalName(scheme), "jdbc:")
}

// fromURL also returns the names of the unknown parameters that it ignored.
func fromURL(source string) (s settings, ignored []string, err error) {
	scheme, rest, _ := strings.Cut(source, "://")
	scheme, isJDBC := strings.CutPrefix(normalName(scheme), "jdbc:")
	// JDBC adds ":" and a way to choose among hosts, such as "sequential". With one host there is
	// no choice.
	server := scheme[:strings.IndexAny(scheme+":", "+:")]
	if !slices.Contains(schemes, server) {
		return s, nil, errors.New("the --mysql URL has an unknown scheme; start it with mysql:// or mariadb://")
	}
	rawQuery, err := s.readAuthority(rest)
	if err != nil {
		return s, nil, err
	}
	accountUser := s.user
	ignored, err = s.readQuery(rawQuery, isJDBC && server == "mariadb")
	if err != nil {
		return s, nil, err
	}
	if err := urlparam.CheckLoneUser(accountUser); err != nil && s.password == nil {
		return s, nil, fmt.Errorf("cannot use the --mysql URL: %w", err)
	}
	s.useSocket = s.socket != ""
	switch {
	case s.useSocket && !slices.Contains([]string{"", "localhost", "127.0.0.1"}, s.host):
		return s, nil, errors.New("the --mysql URL names both a host and a socket; drop one")
	case !s.useSocket && s.host == "" && !isJDBC: // to JDBC, no host means localhost
		return s, nil, errors.New("the --mysql URL names no server; give it a host, or ?socket=PATH")
	}
	return s, ignored, nil
}

// readAuthority takes the account and the address from what follows "://", and returns the query.
func (s *settings) readAuthority(rest string) (rawQuery string, err error) {
	if strings.Contains(rest, "#") {
		return "", errBadURL
	}
	if parts := regexp.MustCompile(socketAsHost).FindStringSubmatch(rest); parts != nil {
		s.socket, err = url.PathUnescape(parts[2])
		if err != nil {
			return "", errBadURL
		}
		rest = parts[1] + "localhost" + parts[3]
	}
	authority := rest[:strings.IndexAny(rest+"/", "/?")]
	address := authority[strings.LastIndex(authority, "@")+1:]
	if strings.Contains(address, ",") {
		return "", errors.New("the --mysql URL seems to list several servers, and each has its own locks; " +
			"name one, or a proxy before them, and percent-encode / and ? in the password")
	}
	accountText := strings.TrimSuffix(authority[:len(authority)-len(address)], "@")
	account, ok := urlparam.ParseAccount(accountText)
	if !ok || strings.Contains(accountText, "\n") {
		return "", errBadURL
	}
	u, err := url.Parse("mysql://" + address + rest[len(authority):])
	// A raw "/" ends the authority early, and the first part of the password passes for the host.
	if err != nil || strings.Contains(u.Path, "@") || strings.ContainsAny(u.Host, "()=") {
		return "", errBadURL
	}
	if err := urlparam.CheckSeparators(rest[len(authority):]); err != nil {
		return "", fmt.Errorf("cannot read the --mysql URL: %w", err)
	}
	s.user = account.User
	s.host, s.port = u.Hostname(), u.Port()
	if account.HasPassword {
		s.password = &account.Password
	}
	return u.RawQuery, nil
}

func normalName(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }
