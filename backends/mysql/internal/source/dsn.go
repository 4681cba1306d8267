package source

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"runlock/backends/internal/urlparam"
)

// fromDSN keeps what a DSN says about reaching the server and drops the rest: an application's
// readTimeout, say, would cut a wait short.
func fromDSN(source string) (*mysql.Config, error) {
	dsn, err := parseDSN(source)
	networks := []string{"tcp", "tcp4", "tcp6", "unix"}
	if err != nil || !slices.Contains(networks, dsn.Net) || strings.Contains(dsn.DBName, "@") {
		return nil, errNoSource
	}
	// The driver takes the last "/" for the end of the address.
	if err := urlparam.CheckSeparators(source[strings.LastIndex(source, "/")+1:]); err != nil {
		return nil, fmt.Errorf("cannot read the --mysql DSN: %w", err)
	}
	if err := urlparam.CheckLoneUser(dsn.User); err != nil && dsn.Passwd == "" {
		return nil, fmt.Errorf("cannot use the --mysql DSN: %w", err)
	}
	for name := range dsn.Params {
		// The driver sends each parameter that it does not know as SET, and SET password would
		// change it. The server would refuse one about TLS, but only after an unverified login.
		isAboutTLS := strings.HasPrefix(urlparam.Key(name), "ssl") || urlparam.AsksForCheck(name)
		if !isWord(name, "_.") || strings.EqualFold(name, "password") || isAboutTLS {
			return nil, errors.New("the --mysql DSN has a parameter that go-sql-driver does not take; " +
				"remove it, or use a mysql:// URL for ssl-mode and its kin")
		}
	}
	cfg := mysql.NewConfig()
	cfg.User = dsn.User
	cfg.Passwd = cmp.Or(dsn.Passwd, os.Getenv("MYSQL_PWD"))
	cfg.Net = dsn.Net
	// The driver brackets an IPv6 address twice if it has no port.
	cfg.Addr = strings.NewReplacer("[[", "[", "]]", "]").Replace(dsn.Addr)
	cfg.Params = dsn.Params
	cfg.Timeout = dsn.Timeout
	cfg.AllowCleartextPasswords = dsn.AllowCleartextPasswords
	cfg.AllowOldPasswords = dsn.AllowOldPasswords
	cfg.AllowNativePasswords = dsn.AllowNativePasswords
	if dsn.TLSConfig == "" {
		return cfg, tlsSettings{}.apply(cfg)
	}
	cfg.TLS = dsn.TLS
	cfg.AllowFallbackToPlaintext = dsn.AllowFallbackToPlaintext
	return cfg, nil
}

// parseDSN survives "strict=true", on which the driver panics.
func parseDSN(source string) (cfg *mysql.Config, err error) {
	defer func() {
		if recover() != nil {
			err = errNoSource
		}
	}()
	return mysql.ParseDSN(source)
}
