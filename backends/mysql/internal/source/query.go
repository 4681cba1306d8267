package source

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"runlock/backends/internal/urlparam"
	"runlock/internal/limit"
)

// harmless are the parameters of frameworks that say nothing about which server is reached, or how
// safely. Like every table of parameters, it has them as urlparam.Key returns them.
var harmless = strings.Fields(`
	charset encoding collation characterencoding useunicode useutf8 serverversion timezone servertimezone loc parsetime
	reconnect autoreconnect autocommit strict initcommand sqlmode preparedstatements binaryprefix localinfile
	timeout connecttimeout readtimeout writetimeout sockettimeout waittimeout checkouttimeout idletimeout reapingfrequency
	pool poolsize pooltimeout poolrecycle connectionlimit maxconnections connmaxage connhealthchecks atomicrequests
	multiplestatements supportbignumbers bignumberstrings datestrings decimalnumbers statementcachesize
	zerodatetimebehavior uselegacydatetimecode rewritebatchedstatements allowpublickeyretrieval createdatabaseifnotexist
	useresetconnection usereadaheadinput allowuservariables usehostsinprivileges reportmetricsintervalmillis
	usepipelineauth disablepipeline`)

// readQuery applies a URL's parameters, and returns the names of the unknown ones that it ignored.
func (s *settings) readQuery(rawQuery string, isMariaDBJDBC bool) (ignored []string, err error) {
	params, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, errBadURL
	}
	modes := modeParameters{isMariaDBJDBC: isMariaDBJDBC}
	unknown := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		key := urlparam.Key(name)
		value := params[name][len(params[name])-1]
		field := s.textParameter(key)
		if slices.Contains(mariaDBJDBCOnly, key) {
			modes.isMariaDBJDBC = true
		}
		switch {
		case slices.Contains(harmless, key) || key == "permitmysqlscheme":
		case key == "user":
			err = s.setUser(value)
		case key == "password":
			err = s.setPassword(value)
		case field == nil && !isModeParameter(key):
			unknown.Set(name, value)
		case value == "":
			err = fmt.Errorf("parameter %q of the --mysql URL is empty; give it a value or remove it", limit.Shorten(name))
		case field != nil:
			*field = value
		case !modes.add(key, urlparam.Key(value)):
			err = fmt.Errorf("the value of %s is unknown in the --mysql URL; use ssl-mode with %s",
				limit.Shorten(name), modeList)
		}
		if err != nil {
			return nil, err
		}
	}
	if s.verifyingCA != "" {
		if s.tls.ca != "" && s.tls.ca != s.verifyingCA {
			return nil, errors.New("the --mysql URL names two CAs; drop one")
		}
		s.tls.ca = s.verifyingCA
		modes.modes = append(modes.modes, modeVerifyCA)
	}
	s.tls.mode = modes.strictest()
	// To Prisma, sslcert is the CA's. To Rails it is the client's, and then comes with a key.
	if params.Has("sslcert") && s.tls.key == "" {
		s.tls.ca = cmp.Or(s.tls.ca, s.tls.cert)
		s.tls.cert = ""
	}
	ignored, err = urlparam.Ignore(unknown, rawQuery)
	if err != nil {
		return nil, fmt.Errorf("cannot use the --mysql URL: %w; "+
			"runlock takes user, password, socket, ssl-mode, ssl-ca, ssl-cert and ssl-key", err)
	}
	return ignored, nil
}

// textParameter returns the setting that takes the parameter's value as it is, or nil.
func (s *settings) textParameter(key string) *string {
	switch key {
	case "socket", "unixsocket", "socketpath", "localsocket":
		return &s.socket
	case "sslca", "sslrootcert", "serversslcert":
		return &s.tls.ca
	case "ca":
		return &s.verifyingCA
	case "sslcapath":
		return &s.tls.caDir
	case "sslcert":
		return &s.tls.cert
	case "sslkey":
		return &s.tls.key
	case "tlsversion", "tlsversions", "enabledtlsprotocols", "enabledsslprotocolsuites":
		return &s.tls.version
	case "serverrsapublickeyfile":
		return &s.publicKey
	}
	return nil
}

func (s *settings) setUser(user string) error {
	switch {
	case strings.Contains(user, "="): // as in user=app?password=secret, which the server's refusal would quote
		return errBadURL
	case s.user != "" && s.user != user:
		return errors.New("the --mysql URL names two users; drop one")
	}
	s.user = user
	return nil
}

func (s *settings) setPassword(password string) error {
	if s.password != nil && *s.password != password {
		return errors.New("the --mysql URL has two passwords; drop one")
	}
	s.password = &password
	return nil
}
