package source

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// fromDSN keeps what a DSN says about reaching the server and drops the rest: an application's
// readTimeout, say, would cut a wait short.
func fromDSN(source string) (*mysql.Config, error) {
	dsn, err := parseDSN(source)
	if err != nil || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, dsn.Net) || strings.Contains(dsn.DBName, "@") {
		return nil, errNoSource
	}
	for name := range dsn.Params {
		// The driver sends each parameter that it does not know as SET, and SET password would change it.
		if !isWord(name, "_.") || strings.EqualFold(name, "password") {
			return nil, errors.New("the --mysql DSN has a parameter that go-sql-driver does not take; remove it, or use a mysql:// URL for ssl-mode and its kin")
		}
	}
	cfg := mysql.NewConfig()
	cfg.User, cfg.Passwd = dsn.User, cmp.Or(dsn.Passwd, os.Getenv("MYSQL_PWD"))
	// The driver brackets an IPv6 address twice if it has no port.
	cfg.Net, cfg.Addr = dsn.Net, strings.NewReplacer("[[", "[", "]]", "]").Replace(dsn.Addr)
	cfg.Params, cfg.Timeout = dsn.Params, dsn.Timeout
	cfg.AllowCleartextPasswords, cfg.AllowOldPasswords = dsn.AllowCleartextPasswords, dsn.AllowOldPasswords
	cfg.AllowNativePasswords = dsn.AllowNativePasswords
	if dsn.TLSConfig == "" {
		return cfg, tlsSettings{}.apply(cfg)
	}
	cfg.TLS, cfg.AllowFallbackToPlaintext = dsn.TLS, dsn.AllowFallbackToPlaintext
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
