// Package sourcetext gets the text of a database's SOURCE from a variable or a file.
// Its errors never quote that text, which may hold a password.
package sourcetext

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"runlock/internal/limit"
	"runlock/internal/lockpath"
	"runlock/internal/proc"
)

const (
	// MaxBytes limits a source that is given directly, in a variable, or in the file of --postgres.
	MaxBytes = 64 << 10
	// MaxFileBytes limits a file of certificates, keys or passwords. A bundle of all public CAs has
	// less than 1 MiB.
	MaxFileBytes = 4 << 20

	// maxNameBytes is above what any server or resolver takes.
	maxNameBytes = 255
	// parseTime is for a source with all of its files. It is over the time for one file, whose
	// error names that file, and under the 7 s in which status --check answers.
	parseTime = limit.FileTime + time.Second
)

// Parse calls parse within the limits, with the source or with the value of its variable.
// The flag is for errors.
func Parse[T any](flag, source string, parse func(text string) (T, error)) (T, error) {
	var nothing T
	text, err := expandVariable(flag, source)
	if err != nil {
		return nothing, err
	}
	if len(text) > MaxBytes {
		return nothing, fmt.Errorf("the %s source is longer than %s; give only a URL or a path",
			flag, limit.Size(MaxBytes))
	}
	var parseErr error
	parsed, err := limit.Within(parseTime, flag+text, func() (parsed T, _ error) {
		parsed, parseErr = parse(text)
		return parsed, nil
	})
	if err != nil {
		return nothing, fmt.Errorf("cannot use the %s source with its files: %w", flag, err)
	}
	return parsed, parseErr
}

// CheckLengths is for the parts of a source that messages show.
func CheckLengths(names ...string) error {
	for _, name := range names {
		if len(name) > maxNameBytes {
			return errors.New("a host, socket, user or database in it is longer than " +
				limit.Size(maxNameBytes) + "; correct it")
		}
	}
	return nil
}

// expandVariable returns the value of the variable for env:VARIABLE, and any other source as it is.
// The flag is for errors.
func expandVariable(flag, source string) (string, error) {
	variable, ok := strings.CutPrefix(source, "env:")
	if !ok {
		return source, nil
	}
	if !regexp.MustCompile(`^\w+$`).MatchString(variable) {
		return "", fmt.Errorf("env: must be followed by the name of a variable, as in %s env:LOCK_DB", flag)
	}
	// A secret pasted into CI or read from a file often ends in a line break.
	value := strings.TrimSpace(os.Getenv(variable))
	if value == "" {
		return "", fmt.Errorf("variable %s is unset or empty; "+
			"set it to the source for %s (cron and sudo do not pass it on)", limit.Shorten(variable), flag)
	}
	return value, nil
}

// RefuseWrappedURL finds a URL that was copied from a .env file with its quotes, its variable or a comment.
func RefuseWrappedURL(text string) error {
	const (
		url           = `(jdbc:)?(postg|mysql|mariadb)[\w+]*://`
		afterVariable = `^(export )?[A-Z_]+=["']?` + url
		inQuotes      = `^["']` + url
		beforeComment = `^` + url + `\S+\s+#`
	)
	if regexp.MustCompile(afterVariable + "|" + inQuotes + "|" + beforeComment).MatchString(text) {
		return errors.New("there is more than the URL on its line; remove the quotes, the VARIABLE= or the comment")
	}
	return nil
}

// IsEnvFile reports whether a text that could not be used looks like a file of variables.
func IsEnvFile(text string) bool {
	return regexp.MustCompile(`(?m)^(export \w+|[A-Z][A-Z0-9]*_[A-Z0-9_]+|PG[A-Z]+)=`).MatchString(text)
}

// IsPath reports whether a source names a file.
func IsPath(source string) bool { return strings.IndexAny(source, "/.~") == 0 || lockpath.Is(source) }

// ExpandHome does what the shell leaves undone in --mysql=~/.my.cnf.
func ExpandHome(path string) string {
	first, rest, _ := strings.Cut(filepath.ToSlash(path), "/")
	name, ok := strings.CutPrefix(first, "~")
	if !ok {
		return path
	}
	home, err := os.UserHomeDir()
	if name == "" && err == nil {
		return home + "/" + rest
	}
	account, err := user.Lookup(cmp.Or(name, proc.UserName()))
	if err != nil {
		return path
	}
	return account.HomeDir + "/" + rest
}

// ReadFile is [limit.ReadFile], but refuses a file that anyone can write, since anyone could then
// choose the server.
func ReadFile(path string, maxBytes int) ([]byte, error) {
	data, err := limit.ReadFile(path, maxBytes)
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "windows" {
		return data, nil // a mode does not tell who can write, and the client does not check either
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && info.Mode()&0o002 != 0 {
		return nil, errors.New("anyone can write it; chmod o-w it")
	}
	return data, nil
}

// Decode follows a byte order mark, and drops it.
func Decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(data), err
}

// FileError says that a file cannot be used. What is as in "option file".
func FileError(what, path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%w; check its path and permissions", inner.Err)
	}
	return fmt.Errorf("cannot use %s %q: %w", what, limit.Shorten(path), err)
}
