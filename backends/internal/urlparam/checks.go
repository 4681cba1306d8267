package urlparam

import (
	"regexp"
	"strings"
)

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
