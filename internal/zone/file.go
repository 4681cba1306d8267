package zone

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"runlock/internal/limit"
)

const (
	// maxFileBytes is over ten times the size of the longest file in the zone database.
	maxFileBytes = 64 << 10
	// fileTime is short, because it comes on top of the time that status --check gives its backend.
	fileTime = 2 * time.Second
)

// readFile refuses a pipe or a device at once, since a run that needs no zone must not wait for one.
func readFile(path string) ([]byte, error) {
	return limit.Within(fileTime, path, func() ([]byte, error) {
		info, err := os.Stat(path)
		if err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", path)
		}
		return limit.ReadFile(path, maxFileBytes)
	})
}

// textOfLink describes a file such as /etc/localtime, which is a link into the zone database,
// a copy of a zone file, or absent.
func textOfLink(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "UTC", nil
	}
	_, name, _ := strings.Cut(target, "/zoneinfo/")
	name = strings.TrimPrefix(name, "posix/")
	// Container images link to UTC. A mount of the host's /etc/localtime follows that link, and
	// leaves another zone under UTC's name.
	if filepath.Base(name) != "UTC" && isLoadable(name) {
		return name, nil
	}
	return ruleOfFile(path)
}

// ruleOfFile returns the POSIX rule that is the last line of a zone file (RFC 8536).
func ruleOfFile(path string) (string, error) {
	data, err := readFile(path)
	if limit.Exceeded(err) {
		return "", fmt.Errorf("cannot use the time zone %s: %w", path, err)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the time zone: %w; set TZ to %s", err, cure)
	}
	text := strings.TrimSuffix(string(data), "\n")
	rule := text[strings.LastIndexByte(text, '\n')+1:]
	switch {
	case !strings.HasPrefix(text, "TZif") || posixZone(rule) == nil:
		return "", fmt.Errorf("%s does not end in a time zone rule that other hosts can use; "+
			"set TZ to %s", path, cure)
	case rule == "UTC0":
		return "UTC", nil
	}
	return rule, nil
}

// posixZone returns nil if rule is not one.
func posixZone(rule string) *time.Location {
	if len(rule) > maxTextBytes {
		return nil
	}
	zone, err := time.LoadLocationFromTZData(rule, fileWithRule(rule))
	if err != nil {
		return nil
	}
	// Go also takes "Mars/Olympus1" for a rule.
	abbreviation, _ := time.Now().In(zone).Zone()
	isForeign := func(r rune) bool {
		return !unicode.IsLetter(r) && !strings.ContainsRune("+-0123456789", r)
	}
	if strings.ContainsFunc(abbreviation, isForeign) {
		return nil
	}
	return zone
}

// fileWithRule makes a zone file (RFC 8536), because Go reads a rule only at the end of one.
// The file has nothing else but one zone, "?", for Go to fall back on.
func fileWithRule(rule string) []byte {
	header := "TZif2" + strings.Repeat("\x00", 15+4*4) + "\x00\x00\x00\x01" + "\x00\x00\x00\x02"
	block := header + "\x00\x00\x00\x00\x00\x00" + "?\x00"
	return []byte(block + block + "\n" + rule + "\n")
}
