// Package zone finds the local time zone, and writes it as a text that means the same on any host.
package zone

import (
	"fmt"
	"os"
	"strings"
	"time"
	_ "time/tzdata" // container images often have no zone files

	"runlock/internal/limit"
)

const (
	systemFile = "/etc/localtime"
	database   = "/usr/share/zoneinfo/"
	cure       = "a name such as Asia/Tokyo, or a rule such as JST-9"

	// maxTextBytes limits TZ and a stored zone.
	maxTextBytes = 1 << 10
)

// FromTZ returns the local zone. It reads TZ itself, because Go takes a POSIX rule such as JST-9,
// and any name that it cannot find, for UTC. With an error it returns [time.Local].
func FromTZ() (*time.Location, error) {
	tz := os.Getenv("TZ")
	var zone *time.Location
	var err error
	switch name := nameInTZ(); {
	case isSystemZone(name):
		return time.Local, nil
	case len(name) > maxTextBytes:
		return time.Local, fmt.Errorf("TZ is longer than %s; write %s", limit.Size(maxTextBytes), cure)
	case strings.EqualFold(name, "UTC"):
		zone = time.UTC
	case name == "Local": // Go's own word
	case name[0] == '/':
		data, err := readFile(name)
		if limit.Exceeded(err) {
			return time.Local, fmt.Errorf("cannot use TZ=%q: %w", limit.Shorten(tz), err)
		}
		zone, _ = time.LoadLocationFromTZData(name, data)
	default:
		zone, err = time.LoadLocation(name)
		if err != nil {
			zone = posixZone(name)
		}
	}
	if zone == nil {
		return time.Local, fmt.Errorf("TZ=%q is no time zone, so the local time is not known; "+
			"write %s", limit.Shorten(tz), cure)
	}
	return zone, nil
}

// ProtectLocal sets [time.Local] if TZ leads out of the zone database. Go would read that file at
// the first use of a local time, and wait for it forever. Call it before any goroutine is started.
func ProtectLocal() {
	name := nameInTZ()
	isPath := strings.HasPrefix(name, "/") || strings.Contains(name, "..")
	if isPath && !isSystemZone(name) {
		time.Local = time.UTC // which FromTZ returns with an error
		time.Local, _ = FromTZ()
	}
}

func nameInTZ() string { return strings.TrimPrefix(os.Getenv("TZ"), ":") }

// isSystemZone also holds on a system without that file, which is in UTC.
func isSystemZone(name string) bool { return name == "" || name == systemFile }

// Local returns the zone of [FromTZ] as a text for [Load]: an IANA name, or else a POSIX rule.
func Local() (string, error) {
	if isSystemZone(nameInTZ()) {
		return system()
	}
	zone, err := FromTZ()
	if err != nil {
		return "", err
	}
	name := zone.String()
	switch {
	case name == "localtime": // Debian's database has this link to the system's file
		return textOfLink(database + name)
	case name[0] == '/':
		return ruleOfFile(name)
	case isLoadable(strings.TrimPrefix(name, "posix/")):
		return strings.TrimPrefix(name, "posix/"), nil
	}
	return ruleOfFile(database + name)
}

// Load reads a text from [Local], which may come from another host. It looks a name up in the zone
// database, and never takes the text for a path.
func Load(text string) (*time.Location, error) {
	if looksLikeName(text) {
		if zone, err := time.LoadLocation(text); err == nil {
			return zone, nil
		}
	}
	if zone := posixZone(text); zone != nil {
		return zone, nil
	}
	return nil, fmt.Errorf("the time zone %q is not known on this host; update its tzdata, "+
		"or set the job's TZ to %s", limit.Shorten(text), cure)
}

func isLoadable(text string) bool {
	_, err := Load(text)
	return err == nil
}

// looksLikeName keeps out what differs from host to host: Go's "Local", and the entries of the
// database that are not IANA's, such as "localtime" and "posixrules".
func looksLikeName(text string) bool {
	isCapitalized := text != "" && 'A' <= text[0] && text[0] <= 'Z'
	return isCapitalized && text != "Local" && !strings.Contains(text, ".")
}
