package mysql

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"

	"runlock/guard"
)

// MySQL takes 64 characters, all of the Basic Multilingual Plane; MariaDB takes the 192 bytes that they can fill.
const (
	maxKeyRunes    = 64
	maxPrefixRunes = 24
	maxRune        = 0xFFFF
)

// lockKey returns what GET_LOCK is given for a key. The mapping is a stored format.
// Every key that is not a name itself has a tab, which no name has, so none collide.
func lockKey(key guard.Key) string {
	runes := []rune(key.Name)
	if key.Slot == 1 && len(runes) <= maxKeyRunes && slices.Max(runes) <= maxRune {
		return key.Name
	}
	prefix := runes[:min(len(runes), maxPrefixRunes)]
	for i, r := range prefix {
		if r > maxRune {
			prefix[i] = '_'
		}
	}
	sum := sha256.Sum256([]byte(key.Name))
	return string(prefix) + "\t" + hex.EncodeToString(sum[:16]) + "\t" + strconv.Itoa(key.Slot)
}

// beaconKey is a stored format too.
func beaconKey(run guard.RunID) string { return "runlock\t" + string(run) }
