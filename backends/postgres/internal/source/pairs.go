package source

import (
	"errors"
	"regexp"
	"strings"
)

const forms = "postgres://USER:PASSWORD@HOST:PORT/DATABASE or 'host=HOST dbname=DATABASE user=USER'"

var errNoSource = errors.New("it is in no known form; write " + forms +
	", or env:VARIABLE, or the path of a file starting with /, . or ~")

// pairPattern matches NAME = VALUE or NAME = 'VALUE', and the blanks after it. A backslash makes the next character plain.
// It captures the name, the blanks before the value, and the value with or without quotes.
const pairPattern = `^([\w.-]+)\s*=([ \t]*)(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)(?:[^\s\\]|\\.)*)?)(?:\s+|$)`

// readPairs reads libpq's key=value form.
func readPairs(s *settings, text string) error {
	pair, escape := regexp.MustCompile(pairPattern), regexp.MustCompile(`\\(.)`)
	for first := true; first || text != ""; first = false {
		match := pair.FindStringSubmatch(text)
		if match == nil {
			return errNoSource
		}
		name, blanks, quoted, plain := match[1], match[2], match[3], match[4]
		if blanks != "" && strings.Contains(plain, "=") { // the next pair, which may be the password, would pass for the value
			return errors.New("a parameter in it has no value; give it one, or remove it")
		}
		if err := s.apply(name, escape.ReplaceAllString(quoted+plain, "$1")); err != nil {
			return err
		}
		text = text[len(match[0]):]
	}
	if len(s.hosts) > 1 { // to libpq the last counts
		return errors.New("it has host twice; drop one, or list the hosts with commas")
	}
	return nil
}
