package zone

import (
	"strings"
	"time"
	"unicode"
)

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
