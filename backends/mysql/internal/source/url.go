package source

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

var errBadURL = errors.New("cannot read the --mysql URL; write mysql://USER:PASSWORD@HOST:PORT, " +
	"and percent-encode characters such as / ? # % and space in the password")

func fromURL(source string) (s settings, err error) {
	u, err := url.Parse(source)
	// A raw "/", "?" or "#" ends the authority early, and the first part of the password passes for the host.
	if err != nil || strings.Contains(source, "#") || strings.Contains(u.Path, "@") || strings.ContainsAny(u.Host, "(),") {
		return s, errBadURL
	}
	if u.Scheme != "mysql" && u.Scheme != "mariadb" {
		return s, errors.New("the --mysql URL has an unknown scheme; start it with mysql:// or mariadb://")
	}
	s.user, s.host, s.port = u.User.Username(), u.Hostname(), u.Port()
	if password, ok := u.User.Password(); ok {
		s.password = &password
	}
	if err := s.readQuery(u.RawQuery); err != nil {
		return s, err
	}
	s.useSocket = s.socket != ""
	switch {
	case s.useSocket && !slices.Contains([]string{"", "localhost", "127.0.0.1"}, s.host):
		return s, errors.New("the --mysql URL names both a host and a socket; drop one")
	case !s.useSocket && s.host == "":
		return s, errors.New("the --mysql URL names no server; give it a host, or ?socket=PATH")
	}
	return s, nil
}

func (s *settings) readQuery(query string) error {
	params, err := url.ParseQuery(query)
	if err != nil {
		return errBadURL
	}
	fields := map[string]*string{
		"socket": &s.socket, "ssl-mode": &s.tls.mode, "ssl-ca": &s.tls.ca, "ssl-cert": &s.tls.cert, "ssl-key": &s.tls.key,
	}
	for name, values := range params {
		switch field, value := fields[normalName(name)], values[len(values)-1]; {
		case field != nil && value != "":
			*field = value
		case strings.Contains(query, "@"):
			return errBadURL
		default:
			return fmt.Errorf("parameter %q of the --mysql URL is unknown or empty; use socket, ssl-mode, ssl-ca, ssl-cert or ssl-key", name)
		}
	}
	return nil
}

func normalName(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }
