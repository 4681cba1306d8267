package source

import (
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"runlock/backends/internal/urlparam"
)

var errBadURL = errors.New("its URL cannot be read; write postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE&NAME=VALUE, " +
	"and percent-encode characters such as / ? # % ; and space in the password")

// schemes are those of the usual frameworks, as urlparam.Key returns them. SQLAlchemy adds "+" and a driver.
var schemes = []string{"postgres", "postgresql", "pgsql", "pdopgsql", "psql", "postgis", "timescale", "timescalegis"}

// urlPattern matches ACCOUNT@HOSTS/DATABASE?QUERY. It captures the account, the hosts, all that follows them, and its two parts.
const urlPattern = `^(?:([^/?#\n]*)@)?([^/?#@\n]*)((?:/([^?#@\n]*))?(?:\?([^#\n]*))?)$`

// isURL tells a URL from key=value, where a password may have "://" in it.
func isURL(text string) bool {
	scheme, _, hasScheme := strings.Cut(text, "://")
	return hasScheme && !strings.Contains(scheme, "=")
}

// readURL does not use url.Parse, which refuses a list of hosts, and a socket's directory in place of the host.
func readURL(s *settings, text string) error {
	scheme, rest, _ := strings.Cut(text, "://")
	scheme, s.isJDBC = strings.CutPrefix(urlparam.Key(scheme), "jdbc:")
	scheme, _, _ = strings.Cut(scheme, "+")
	if !slices.Contains(schemes, scheme) {
		return errors.New("its URL has an unknown scheme; start it with postgres://")
	}
	parts := regexp.MustCompile(urlPattern).FindStringSubmatch(rest)
	if parts == nil {
		return errBadURL
	}
	accountText, hosts, pathAndQuery, database, query := parts[1], parts[2], parts[3], parts[4], parts[5]
	if err := urlparam.CheckSeparators(pathAndQuery); err != nil {
		return err
	}
	account, ok := urlparam.ParseAccount(accountText)
	hosts, hostsErr := url.PathUnescape(hosts)
	database, databaseErr := url.PathUnescape(database)
	if !ok || hostsErr != nil || databaseErr != nil {
		return errBadURL
	}
	s.user, s.password = account.User, account.Password
	s.urlHosts, s.database = hosts, database
	if err := readQuery(s, query); err != nil {
		return err
	}
	if account.HasPassword || s.password != "" {
		return nil
	}
	return urlparam.CheckLoneUser(account.User)
}

func readQuery(s *settings, query string) error {
	s.rawQuery = query
	if !s.isJDBC { // to libpq a plus is no space
		query = strings.ReplaceAll(query, "+", "%2B")
	}
	params, err := url.ParseQuery(query)
	if err != nil {
		return errBadURL
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		for _, value := range params[name] {
			if err := s.apply(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}
