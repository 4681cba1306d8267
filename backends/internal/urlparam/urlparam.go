// Package urlparam reads the account of a database URL, and decides what to do with the parameters
// that a backend does not know.
//
// Users paste their application's URL, and no list of the parameters of all drivers can be
// complete. So an unknown parameter is ignored, unless that could reach another server, log in to
// another account or skip a check.
package urlparam

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// hiddenName stands for a name that may be part of a password.
const hiddenName = "(name not shown)"

// connectionWords are parts of the names that speak of TLS, the address or the account.
const connectionWords = `ssl|tls|cert|crypt|store|sock|pipe|host|port|user|pass|pwd|` +
	`(default|option)s?.?(file|group)|\b(server|address|uid)\b`

// These patterns are compiled where they are used, so that a local run does not pay for them.
const (
	aboutConnection = `(?i)` + connectionWords
	plainName       = `^[\w.\[\]-]{1,100}$`
	// Some values are lists of NAME=VALUE, so after a separator other than "?" the name decides.
	insideValue = `(?i)\?[^&]*=|[;, ][\w.-]*(` + connectionWords + `)[\w.-]*=`
)

// Key makes sslMode, ssl-mode and ssl_mode one.
func Key(name string) string {
	return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name))
}

// CheckSeparators refuses parameters that would pass for part of the database's name or of another
// parameter's value, and so be dropped. It takes what follows the address, as written.
func CheckSeparators(pathAndQuery string) error {
	path, query, _ := strings.Cut(pathAndQuery, "?")
	if strings.ContainsAny(path, ";&=") || regexp.MustCompile(insideValue).MatchString(query) {
		return errors.New(`a parameter follows a wrong separator; ` +
			`put the parameters after one "?" with "&" between them, and percent-encode ? and = in a value`)
	}
	return nil
}

// Ignore returns the sorted names of the unknown parameters, or an error if one of them cannot be
// ignored. The caller leaves out of unknown all that it follows or knows to be harmless. rawQuery
// is the whole query as written.
//
// Neither result has a value in it. An error gives the cause, and the caller adds which parameters
// it does take.
func Ignore(unknown url.Values, rawQuery string) ([]string, error) {
	// A raw "?" in the password starts the query early, and the "@" before the real host ends up in it.
	if len(unknown) > 0 && strings.Contains(rawQuery, "@") {
		return nil, errors.New(`an "@" follows the "?", so percent-encode ? and @ in the user and the password`)
	}
	var ignored []string
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		shown := PrintableName(name, unknown.Get(name))
		if regexp.MustCompile(aboutConnection).MatchString(name) {
			return nil, fmt.Errorf("the unknown parameter %q may be about TLS, the address or the account", shown)
		}
		if AsksForCheck(name) {
			return nil, fmt.Errorf("the unknown parameter %q may ask for a check of the server", shown)
		}
		ignored = append(ignored, shown)
	}
	slices.Sort(ignored)
	return slices.Compact(ignored), nil
}

// PrintableName hides what does not look like NAME=VALUE, such as "password:secret" or the end of
// "password=sec&ret".
func PrintableName(name, value string) string {
	if value == "" || !regexp.MustCompile(plainName).MatchString(name) {
		return hiddenName
	}
	return name
}

// These patterns take a name as words does: "verifyServerCA" is "verify server ca".
const (
	checkParts = `verif|unauthori|authority|trust|secur|fingerprint|thumbprint|revoc|revok|x509|` +
		`self ?signed|pub(lic)? ?key|server ?name`
	// checkWords count only as whole words, or "cache" and "local" would name a CA.
	checkWords = `\b((root|server|custom|use)?cas?(file|path|dir|bundle|chain|data|pem)?|root\w*|` +
		`crl\w*|ocsp\w*|pem|sni|fp|spki|peer\w*|pinn\w+)\b|\bpins?( sha ?\d*)?$`
	// Pools also check and validate, so with those verbs the object decides.
	checkVerb   = `(check|validat(e|ion))`
	checkObject = `(server|peer|chain|identity|name|issuer|subject)`
	checkPhrase = `^` + checkVerb + `$|` + checkVerb + ` ?` + checkObject + `|` + checkObject + ` ?` + checkVerb

	aboutCheck = checkParts + `|` + checkWords + `|` + checkPhrase
	// lookalikes are about a pool, old password hashes or a driver's own memory, or allow a key
	// to be fetched unchecked.
	lookalikes = `timeout|interval|secure ?auth|persist ?security|key ?retrieval|get ?server ?public`
)

// AsksForCheck reports whether a parameter's name seems to be about verifying the server.
func AsksForCheck(name string) bool {
	name = words(name)
	isAboutCheck := regexp.MustCompile(aboutCheck).MatchString(name)
	return isAboutCheck && !regexp.MustCompile(lookalikes).MatchString(name)
}

// words returns the words of a name in lower case, with a space between them.
func words(name string) string {
	name = regexp.MustCompile(`([a-z\d])([A-Z])`).ReplaceAllString(name, "$1 $2")
	return strings.Join(regexp.MustCompile(`[a-z\d]+`).FindAllString(strings.ToLower(name), -1), " ")
}

// An Account is the USER:PASSWORD of a URL.
type Account struct {
	User, Password string
	HasPassword    bool // an empty one is not a missing one
}

// ParseAccount takes the text before the address's "@". Unlike [url.Parse], it takes every raw
// character, but for a "%" that starts no escape.
func ParseAccount(text string) (account Account, ok bool) {
	user, password, hasPassword := strings.Cut(text, ":")
	user, userErr := url.PathUnescape(user)
	password, passwordErr := url.PathUnescape(password)
	return Account{user, password, hasPassword}, userErr == nil && passwordErr == nil
}

// CheckLoneUser is for an account that has no password. If the colon of USER:PASSWORD was encoded,
// once or twice, the password passes for a part of the user, which messages and the server's log show.
func CheckLoneUser(user string) error {
	if strings.Contains(user, ":") || strings.Contains(strings.ToUpper(user), "%3A") {
		return errors.New(`its user has an encoded ":" and no password; write USER:PASSWORD with a plain ":"`)
	}
	return nil
}
