package mysql

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"runlock/backends"
)

// MySQL takes 64 characters, all of the Basic Multilingual Plane; MariaDB takes the 192 bytes that
// they can fill.
const (
	maxKeyRunes    = 64
	maxPrefixRunes = 24
	maxRune        = 0xFFFF
)

// lockKey returns what GET_LOCK is given for a key. The mapping is a stored format.
// Every key that is not a name itself has a tab, which no name has, so none collide.
func lockKey(key backends.Key) string {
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

// runIDLockKey names a second lock that a holder takes on the same session. Others compare the
// owners of the two locks to tell whether the holder is a given run. The key is a stored format.
func runIDLockKey(run backends.RunID) string { return "runlock\t" + string(run) }

// leaseAwareMarkerKey names a lock by which a session shows that it honours the leases of a
// database. The key is a stored format.
func leaseAwareMarkerKey(database string, session uint64) string {
	return leaseAwareMarkerPrefix(database) + strconv.FormatUint(session, 10)
}

func leaseAwareMarkerPrefix(database string) string {
	sum := sha256.Sum256([]byte(database))
	return "runlock\t" + hex.EncodeToString(sum[:8]) + "\t"
}

// noteQueueKey names the advisory lock for which the writers of a note queue. The keys of locks have
// only hex digits after their first tab, so none is the same.
func noteQueueKey(database, noteKey string, kind backends.NoteKind) string {
	sum := sha256.Sum256([]byte(database + "\x00" + noteKey + "\x00" + string(kind)))
	return "runlock\tnote\t" + hex.EncodeToString(sum[:16])
}

// rowKey is the same for all slots of a name.
func rowKey(name string) []byte { return []byte(lockKey(backends.Key{Name: name, Slot: 1})) }

// folded wraps an expression for a rowKey, so that it is equal for all names that share a lock.
// MySQL ignores letter case, and MariaDB does not.
func (s *session) folded(expression string) string {
	if s.mariaDB {
		return expression
	}
	return "CAST(LOWER(CONVERT(" + expression + " USING utf8mb4) COLLATE utf8mb4_general_ci) AS BINARY)"
}

// anySpelling returns the condition for the records of all names that share a lock with this one,
// and its arguments. To compare folded keys alone would read the whole table, so the condition also
// has ranges of the primary key: any other spelling equals this one up to some letter, and has that
// letter in another case.
func (s *session) anySpelling(name string) (condition string, args []any) {
	key := rowKey(name)
	if s.mariaDB {
		return "lock_key = ?", []any{key}
	}
	ranges := []string{"lock_key = ?"}
	args = []any{key}
	for i, letter := range string(key) {
		for _, other := range otherCases(letter) {
			prefix := string(key[:i]) + string(other)
			ranges = append(ranges, "lock_key BETWEEN ? AND ?")
			args = append(args, []byte(prefix), []byte(prefix+"\xff")) // UTF-8 has no such byte
		}
	}
	condition = "(" + strings.Join(ranges, " OR ") + ") AND " + s.folded("lock_key") + " = " + s.folded("?")
	return condition, append(args, key)
}

// otherCases has at least the letters that MySQL folds together with this one.
func otherCases(letter rune) (others []rune) {
	const casesOfI = "iIİ" // Unicode's folding leaves out the last
	if strings.ContainsRune(casesOfI, letter) {
		return []rune(strings.ReplaceAll(casesOfI, string(letter), ""))
	}
	for other := unicode.SimpleFold(letter); other != letter; other = unicode.SimpleFold(other) {
		others = append(others, other)
	}
	return others
}

// sharedKey is the placeholder for the rowKey of a slot. The locks of further slots have a hash of
// the exact name. Readers have none, and must meet a writer of any spelling.
func (s *session) sharedKey(slot int) string {
	if 1 < slot && slot < backends.FirstReader {
		return "?"
	}
	return s.folded("?")
}
