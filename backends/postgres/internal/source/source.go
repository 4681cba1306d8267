// Package source turns the SOURCE of --postgres into the driver's configuration.
//
// It splits SOURCE itself, because the driver's parser does not return the parameters. It acts on
// them: it opens the files that they name with no limit, and refuses sslmode=no-verify. It also
// follows libpq where frameworks differ, as with a raw "@" in a password or options=endpoint=NAME.
// Errors never quote SOURCE: in a mistyped one, any part may be the password.
package source

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"runlock/backends/internal/sourcetext"
)

// A Source says which servers, database and schema to use, and how to log in.
type Source struct {
	// Hosts has a configuration for each, in the order of the list.
	Hosts                  []*pgconn.Config
	User, Database, Schema string
	// Servers lists the addresses, with no secret. It is a stored format: a lock's ID contains it.
	Servers string
	// Ignored has the sorted names of the parameters that were ignored though they are not known to be harmless.
	Ignored []string
}

// Parse reads the value of --postgres.
func Parse(source string) (Source, error) {
	return sourcetext.Parse("--postgres", source, parseFileOrText)
}

func parseFileOrText(text string) (Source, error) {
	if sourcetext.IsPath(text) {
		var err error
		text, err = readFile(sourcetext.ExpandHome(text))
		if err != nil {
			return Source{}, err
		}
	}
	parsed, err := parseText(strings.TrimSpace(text))
	if err != nil {
		return Source{}, fmt.Errorf("cannot use the --postgres source: %w", err)
	}
	return parsed, nil
}

func parseText(text string) (Source, error) {
	if err := sourcetext.RefuseWrappedURL(text); err != nil {
		return Source{}, err
	}
	read := readPairs
	if isURL(text) {
		read = readURL
	}
	s := newSettings()
	if err := read(s, text); err != nil {
		return Source{}, err
	}
	return s.configure()
}

// readFile leaves out the lines that begin with #.
func readFile(path string) (string, error) {
	var text string
	data, err := sourcetext.ReadFile(path, sourcetext.MaxBytes)
	if err == nil {
		text, err = sourcetext.Decode(data)
	}
	if err != nil {
		return "", sourcetext.FileError("the --postgres file", path, err)
	}
	var lines []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n"), nil
}
