// Package source turns the SOURCE of --mysql into a driver configuration.
//
// Its errors never quote SOURCE or pass on a parser's message: in a mistyped SOURCE, any part may
// be the password.
package source

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"runlock/backends/internal/sourcetext"
)

var errNoSource = errors.New("cannot read the --mysql source; write mysql://USER:PASSWORD@HOST:PORT, " +
	"USER:PASSWORD@tcp(HOST:PORT)/, env:VARIABLE, or the path of an option file starting with /, . or ~")

// A Source says how to reach and log in to a server. An option file may say more.
type Source struct {
	Server  *mysql.Config // selects no database
	StateDB string
	Lease   time.Duration
	// MisplacedStateDB is true if an option file has state-db in a group where it does not count.
	MisplacedStateDB bool
	// Ignored has the sorted names of the URL parameters that were ignored though they are not
	// known to be harmless.
	Ignored []string
}

// Parse reads the value of --mysql.
func Parse(source string) (Source, error) {
	parsed, err := sourcetext.Parse("--mysql", source, parseText)
	if err != nil {
		return Source{}, err
	}
	if err := sourcetext.CheckLengths(parsed.Server.Addr, parsed.Server.User, parsed.StateDB); err != nil {
		return Source{}, fmt.Errorf("cannot use the --mysql source: %w", err)
	}
	return parsed, nil
}

func parseText(source string) (Source, error) {
	if err := sourcetext.RefuseWrappedURL(source); err != nil {
		return Source{}, fmt.Errorf("cannot read the --mysql source: %w", err)
	}
	var s settings
	var ignored []string
	var err error
	switch {
	case sourcetext.IsPath(source):
		s, err = fromOptionFile(source)
	case isURL(source):
		s, ignored, err = fromURL(source)
	default:
		cfg, err := fromDSN(source)
		return Source{Server: cfg}, err
	}
	if err != nil {
		return Source{}, err
	}
	cfg, err := s.configure()
	return Source{
		Server: cfg, StateDB: s.stateDB, Lease: s.lease,
		MisplacedStateDB: s.misplacedStateDB, Ignored: ignored,
	}, err
}

// isWord reports whether s is ASCII letters, digits and the extra characters.
func isWord(s, extra string) bool {
	return s != "" && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789"+extra) == ""
}
