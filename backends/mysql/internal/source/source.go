// Package source turns the SOURCE of --mysql into a driver configuration.
//
// Its errors never quote SOURCE or pass on a parser's message: in a mistyped SOURCE, any part may be the password.
package source

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
)

var errNoSource = errors.New("cannot read the --mysql source; write mysql://USER:PASSWORD@HOST:PORT, " +
	"USER:PASSWORD@tcp(HOST:PORT)/, env:VARIABLE, or the path of an option file starting with /, . or ~")

// Parse returns how to reach and log in to the server that source names. It selects no database.
func Parse(source string) (*mysql.Config, error) {
	if variable, ok := strings.CutPrefix(source, "env:"); ok {
		if !isWord(variable, "_") {
			return nil, errors.New("env: must be followed by the name of a variable, as in --mysql env:LOCK_DB")
		}
		// A secret pasted into CI or read from a file often ends in a line break.
		if source = strings.TrimSpace(os.Getenv(variable)); source == "" {
			return nil, fmt.Errorf("variable %s is unset or empty; set it to the MySQL source (cron and sudo do not pass it on)", variable)
		}
	}
	scheme, _, hasScheme := strings.Cut(source, "://")
	switch {
	case strings.IndexAny(source, "/.~") == 0:
		return configure(fromOptionFile(source))
	case hasScheme && isWord(scheme, "+-"):
		return configure(fromURL(source))
	}
	return fromDSN(source)
}

// isWord reports whether s is ASCII letters, digits and the extra characters.
func isWord(s, extra string) bool {
	return s != "" && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789"+extra) == ""
}
