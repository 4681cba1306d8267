package urlparam

import (
	"errors"
	"net/url"
	"strings"
)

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
