package sourcetext

import (
	"errors"
	"fmt"
	"time"

	"runlock/internal/limit"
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
