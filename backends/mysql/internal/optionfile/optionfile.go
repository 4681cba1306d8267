// Package optionfile reads MySQL option files as the mysql client does.
//
// It is stricter in one way. The client skips a file that is missing or world-writable and goes on
// with its defaults; here that is an error, since the default is another server and so another lock.
// Errors give a file and a line number but never a line, which may hold a password.
package optionfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"runlock/backends/internal/sourcetext"
	"runlock/internal/limit"
)

// The limits on one file together with all that it includes.
const (
	MaxBytes = 1 << 20
	MaxFiles = 1000
	MaxDepth = 10
)

// An Option is one setting.
type Option struct {
	Group    string // in lower case
	Name     string // as written
	Value    string
	HasValue bool // false for a bare name
}

// Read returns the options of the given lower-case groups, in the order in which they apply.
func Read(path string, groups ...string) ([]Option, error) {
	r := &reader{groups: groups}
	err := r.file(path, 0)
	return r.options, err
}

type reader struct {
	groups       []string
	options      []Option
	bytes, files int
}

func (r *reader) file(path string, depth int) error {
	text, err := r.load(path, depth)
	if err != nil {
		return fileError(path, err)
	}
	var group *string
	for i, line := range strings.Split(lineEnds.Replace(text), "\n") {
		line = strings.TrimLeftFunc(line, unicode.IsSpace)
		line = strings.TrimRight(line, space)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '!':
			if err := r.directive(line[1:], depth+1); err != nil {
				return err
			}
		case line[0] == '[':
			name, _, closed := strings.Cut(line[1:], "]")
			if !closed {
				return fileError(path, fmt.Errorf(`line %d opens a group with no "]"; close it`, i+1))
			}
			group = new(strings.ToLower(strings.TrimRight(name, space)))
		case group == nil:
			return fileError(path, fmt.Errorf("line %d is in no group; write NAME = VALUE lines below the line [runlock]", i+1))
		case slices.Contains(r.groups, *group):
			r.options = append(r.options, parseOption(*group, line))
		}
	}
	return nil
}

func (r *reader) load(path string, depth int) (string, error) {
	r.files++
	if depth > MaxDepth || r.files > MaxFiles {
		return "", fmt.Errorf("includes go over %d levels or %d files; look for a loop", MaxDepth, MaxFiles)
	}
	data, err := sourcetext.ReadFile(path, MaxBytes-r.bytes)
	if errors.Is(err, limit.ErrTooLong) {
		return "", fmt.Errorf("it takes the options past %d MiB; check the path", MaxBytes>>20)
	}
	if err != nil {
		return "", err
	}
	r.bytes += len(data)
	if bytes.HasPrefix(data, make([]byte, 4)) {
		return "", errors.New("it is encrypted, as .mylogin.cnf is; " +
			"put what my_print_defaults -s client prints into a plain option file")
	}
	return sourcetext.Decode(data)
}

// directive follows !include and !includedir. Like the client, it ignores any other.
func (r *reader) directive(line string, depth int) error {
	line = strings.TrimLeft(line, space)
	end := strings.IndexAny(line+" ", space)
	word, path := line[:end], strings.TrimLeft(line[end:], space)
	switch strings.ToLower(word) {
	case "include":
		return r.file(path, depth)
	case "includedir":
		return r.dir(path, depth)
	}
	return nil
}

func (r *reader) dir(path string, depth int) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return fileError(path, err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".cnf") {
			if err := r.file(path+"/"+entry.Name(), depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func fileError(path string, err error) error { return sourcetext.FileError("option file", path, err) }
