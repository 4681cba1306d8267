package cmd

import (
	"net/url"
	"regexp"
	"strings"
)

// passwordsIn returns the parts of a database's source that are passwords. They are substrings, and
// so share the source's memory.
func passwordsIn(flag, source string) []string {
	scheme, rest, hasScheme := strings.Cut(source, "://")
	// A password in a DSN or in key=value may have "://" in it.
	isJDBC := strings.HasPrefix(strings.ToLower(strings.TrimSpace(scheme)), "jdbc:")
	isURL := hasScheme && (isJDBC || !strings.ContainsAny(scheme, ":=@"))
	switch {
	case strings.HasPrefix(source, "env:"), strings.IndexAny(source, "/.~") == 0:
		return nil
	case isURL:
		beforeQuery, query, _ := strings.Cut(rest, "?")
		return append(passwordsInQuery(query), passwordOfAccount(beforeQuery))
	case flag == "postgres":
		return passwordsInPairs(source)
	}
	beforeDatabase := source[:strings.LastIndexByte(source, '/')+1]
	return []string{passwordOfAccount(beforeDatabase)}
}

// passwordOfAccount takes USER:PASSWORD@ADDRESS.
func passwordOfAccount(text string) string {
	account := text[:max(0, strings.LastIndexByte(text, '@'))]
	_, password, _ := strings.Cut(account, ":")
	return password
}

func passwordsInQuery(query string) (passwords []string) {
	for parameter := range strings.SplitSeq(query, "&") {
		encodedName, value, _ := strings.Cut(parameter, "=")
		name, _ := url.QueryUnescape(encodedName)
		if namesPassword(name) {
			passwords = append(passwords, value)
		}
	}
	return passwords
}

// passwordsInPairs takes libpq's NAME = VALUE and NAME = 'VALUE', with backslashes as escapes.
func passwordsInPairs(text string) (passwords []string) {
	pair := regexp.MustCompile(`([\w.-]+)\s*=[ \t]*('(?:[^'\\]|\\.)*'|(?:[^\s\\]|\\.)*)`)
	for _, match := range pair.FindAllStringSubmatch(text, -1) {
		if namesPassword(match[1]) {
			passwords = append(passwords, match[2])
		}
	}
	return passwords
}

// namesPassword takes each spelling that the backends do, such as sslpassword and ssl_Password.
func namesPassword(name string) bool {
	key := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name))
	return strings.HasSuffix(key, "password")
}
