// Package source turns the SOURCE of --postgres into the driver's configuration.
//
// It splits SOURCE itself, because the driver's parser does not return the parameters. It acts on
// them: it opens the files that they name with no limit, and refuses sslmode=no-verify. It also
// follows libpq where frameworks differ, as with a raw "@" in a password or options=endpoint=NAME.
// Errors never quote SOURCE: in a mistyped one, any part may be the password.
package source

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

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
	// Lease is zero unless the source has one.
	Lease time.Duration

	// These are for [Source.Reread].
	path      string // if the source is a file
	settings  *settings
	addresses []address
}

// Parse reads the value of --postgres.
func Parse(source string) (Source, error) {
	return sourcetext.Parse("--postgres", source, parseFileOrText)
}

func parseFileOrText(text string) (Source, error) {
	var path string
	if sourcetext.IsPath(text) {
		var err error
		path = sourcetext.ExpandHome(text)
		text, err = readFile(path)
		if err != nil {
			return Source{}, err
		}
	}
	parsed, err := parseText(text)
	switch {
	case err != nil && path != "":
		return Source{}, sourcetext.FileError("the --postgres file", path, explainFile(text, err))
	case err != nil:
		return Source{}, fmt.Errorf("cannot use the --postgres source: %w", err)
	}
	parsed.path = path
	return parsed, nil
}

func parseText(text string) (Source, error) {
	s, err := readSettings(text)
	if err != nil {
		return Source{}, err
	}
	return s.configure()
}

func readSettings(text string) (*settings, error) {
	text = strings.TrimSpace(text)
	if err := sourcetext.RefuseWrappedURL(text); err != nil {
		return nil, err
	}
	s := newSettings()
	if isURL(text) {
		return s, readURL(s, text)
	}
	return s, readPairs(s, text)
}

// explainFile says what a file is that could not be used, if it is of a kind that people mistake for a source.
func explainFile(text string, cause error) error {
	const cure = "; write only " + forms + " in a file"
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("it is empty, or has only comments" + cure)
	case strings.HasPrefix(text, "["):
		return errors.New("it is a service file or an option file, with [sections]" + cure)
	case sourcetext.IsEnvFile(text):
		return errors.New("it is a file of variables, such as .env" + cure + ", or load it and give env:VARIABLE")
	case regexp.MustCompile(`^[^:\s]+:(\d+|\*):[^:\s]+:[^:\s]+:`).MatchString(text):
		return errors.New("it is a password file" + cure + ", and name this one there with passfile=FILE")
	case errors.Is(cause, errNoSource):
		return errors.New("it is in no known form" + cure)
	}
	return cause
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
