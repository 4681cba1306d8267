package source

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

const secret = "hunter2"

// asSource saves text that begins with a group as an option file.
func asSource(t *testing.T, text string) string {
	if strings.IndexAny(text, "[\x00") != 0 {
		return text
	}
	f, err := os.CreateTemp("", "my.cnf") // Wine 8 cannot clean up a t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Remove(f.Name()) })
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Close()); err != nil {
		t.Fatal(err)
	}
	return f.Name()
}

func TestSourcesMeanThis(t *testing.T) {
	t.Setenv("MYSQL_PWD", "fromenv")
	local := map[bool]string{true: "unix /s", false: "tcp localhost:3306"}[hasLocalSocket]
	for text, want := range map[string]string{
		"mysql://u:p%40w@db/app":                "u p@w tcp db:3306",
		"mysql://u:a^b[c] d@db":                 "u a^b[c] d tcp db:3306",
		"mysql://u:a^b@%2Fs/db":                 "u a^b unix /s",
		"mysql://a%3Ab:p@db":                    "a:b p tcp db:3306",
		"mysql://db?user=a:b":                   "a:b fromenv tcp db:3306",
		"mysql://u:p@w@db":                      "u p@w tcp db:3306",
		"mysql://u@[::1]:3307":                  "u fromenv tcp [::1]:3307",
		"mariadb://u:@localhost?socket=/s@1":    "u  unix /s@1",
		"u:p%40/w@tcp(db)/app?readTimeout=1s":   "u p%40/w tcp db:3306",
		"mysql://db?user=app&password=p%26w":    "app p&w tcp db:3306",
		"mysql://u@db?user=u&password=":         "u  tcp db:3306",
		"jdbc:mysql:///a?user=u@x&password=p":   "u@x p tcp localhost:3306",
		"JDBC:mariadb:sequential://db?user=u":   "u fromenv tcp db:3306",
		"mysql://u@%2fpath%2fsock/db":           "u fromenv unix /path/sock",
		"mysql://u:p@w@%2Fa:b%3Ac:3306/db":      "u p@w unix /a:b:c",
		"mysql://u:%2fp@db":                     "u /p tcp db:3306",
		"u:a://b@tcp(db)/":                      "u a://b tcp db:3306",
		"u@tcp([::1])/":                         "u fromenv tcp [::1]:3306",
		"[CLIENT]\nUSER=u\npass=p\nHost=db\n":   "u p tcp db:3306",
		"[client]\nuser=u\npassword\nsocket=/s": "u fromenv " + local,
		"[runlock]\nuser=a\nhost=db\n[mysqld]\nuser=b\n[mysql]\nloose_user=c\npassword=\nprompt=x": "c  tcp db:3306",
		"[client]\nuser=u\nhost=localhost\nport=3307\nsocket=/s":                                   "u fromenv " + strings.Replace(local, "3306", "3307", 1),
		"[client]\nuser=u\nhost=localhost\nport=3307\nsocket=/s\nprotocol=TCP":                     "u fromenv tcp localhost:3307",
	} {
		parsed, err := Parse(asSource(t, text))
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		cfg := parsed.Server
		got := fmt.Sprintf("%s %s %s %s", cfg.User, cfg.Passwd, cfg.Net, cfg.Addr)
		if got != want || cfg.DBName != "" || cfg.ReadTimeout != 0 {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestMistakesAreNamedWithoutThePassword(t *testing.T) {
	t.Setenv("BLANK", " \n")
	for text, want := range map[string]string{
		"mysql://u:PW/x@db":                                   "percent-encode",
		"mysql://u:1/PW@db":                                   "percent-encode",
		"mysql://u:x@PW#y@db":                                 "percent-encode",
		"mysql://u:x@y?PW@db":                                 "percent-encode",
		"mysql://u:PW%zz@db":                                  "percent-encode",
		"mysql://u:PW":                                        "percent-encode",
		"mysql://u:PW@tcp(db)/app":                            "cannot read the --mysql URL",
		"mysql://u%3APW@db":                                   "encoded",
		"mysql://u%253aPW@db":                                 "encoded",
		"u%3APW@tcp(db)/":                                     "encoded",
		"mysql://u%3APW%40db":                                 "percent-encode",
		"mysql://u:PW@db?ca=":                                 "empty",
		"mysql://u:PW@db?ca=/a&ssl-ca=/b":                     "two CAs",
		"mysql://u:PW@db?verify=true":                         "check of the server",
		"u:PW@tcp(db)/?ca=file":                               "mysql:// URL",
		"u:PW@tcp(db)/?sslmode=require":                       "mysql:// URL",
		"mysql://u:PW@":                                       "names no server",
		"mysql://u:PW@db:70000":                               "port",
		"mysql://u:PW@db?socket=/s":                           "both a host and a socket",
		"mysql://u:x@db?password=PW":                          "two passwords",
		"mysql://u:PW@db?user=v":                              "two users",
		"mysql://u@db?passwd=PW":                              `"passwd"`,
		"mysql://u@db?password:PW":                            "name not shown",
		"mysql://u@db?password=x&passPW":                      "name not shown",
		"mysql://db?user=u?password=PW":                       "cannot read the --mysql URL",
		"mysql://db?user=u;password=PW":                       "cannot read the --mysql URL",
		"jdbc:mysql://db;password=PW":                         "cannot read the --mysql URL",
		"mysql://u:1?PW=x@db":                                 "percent-encode",
		"mysql://u:x@%2fPW/y@db":                              "percent-encode",
		"jdbc:mysql:loadbalance://a:1,b:2/app?password=PW":    "several servers",
		"jdbc:postgresql://db?password=PW":                    "unknown scheme",
		"jdbc:mysql:///app?socketFactory=x&password=PW":       `"socketFactory"`,
		"jdbc:mysql://db?trustCertificateKeyStorePassword=PW": `"trustCertificateKeyStorePassword"`,
		"mysql://u:PW@db?ssl-mode=":                           "empty",
		"mysql://u:PW@db?ssl-mode=maybe":                      "ssl-mode is unknown",
		"mysql://u:PW@db?ssl-ca=/absent":                      "cannot use ssl-ca",
		"mysql://u:PW@db?ssl-ca=/dev/null":                    "no certificate",
		"mysql://u:PW@db?ssl-cert=/absent":                    "ssl-cert",
		"postgres://u:PW@db":                                  "unknown scheme",
		"u:PW@db:3306/app":                                    "cannot read the --mysql source",
		"u:PW/x@tcp(db)":                                      "cannot read the --mysql source",
		"u:x@tcp(PW)/y@tcp(db)":                               "cannot read the --mysql source",
		"u:PW@tcp(db)/?strict=true":                           "cannot read the --mysql source",
		"u@tcp(db)/?password='PW'":                            "parameter",
		"u:PW@tcp(db)/?ssl-mode=REQUIRED":                     "mysql:// URL",
		"my.cnf":                                              "starting with /, . or ~",
		"env:mysql://u:PW@db":                                 "name of a variable",
		"env:BLANK":                                           "BLANK is unset or empty",
		"/absent.cnf":                                         "check its path",
		"[mysqld]\npassword=PW":                               "names no server or account",
		"[runlock]\nhots=db\npassword=PW":                     `unknown key "hots"`,
		"[runlock]\nhost=db\npassword PW":                     "no setting",
		"[client]\nuser=u\nhost: db":                          "no setting",
		"[client]\nuser=u\nhostname=db":                       "hostname",
		"[client]\nuser=u\nloose-dns-srv-name=_mysql._tcp.db": "dns-srv-name",
		"[client]\nhost=db\nssl_fp=AB:CD":                     "ssl-fp",
		"[client]\nhost=db\nssl-verify":                       "ssl-verify",
		"[client]\nuser=u\nsock=/s":                           "sock",
		"[client]\nhost=db\ntls-version=TLSv1.1":              "tls-version",
		"[client]\nhost=db\nserver-public-key-path=/dev/null": "no RSA public key",
		"[runlock]\nhost=db\nlease=1":                         "too short",
		"[runlock]\nhost=db\nlease=PW":                        "not a duration",
		"[runlock]\nhost=db\nstate-db=":                       "empty state-db",
		"[runlock]\nstate-db=x":                               "names no server",
		"\x00\x00\x00\x00PW":                                  "my_print_defaults",
		"mysql://u:PW@db?sslidentity=a.p12":                   `"sslidentity"`,
		"mysql://u:PW@db?host=other":                          `"host"`,
		"mysql://u:PW@db?ssl=Amazon+RDS":                      "ssl is unknown",
		"[client]\nhost=db\nport=PW":                          "port",
		"[client]\nhost=db\nprotocol=pipe":                    "protocol",
		"[client]\nhost=db\nssl-crl=/crl.pem":                 "ssl-crl",
	} {
		_, err := Parse(asSource(t, strings.ReplaceAll(text, "PW", secret)))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestUnknownParametersAreListedByName(t *testing.T) {
	parsed, err := Parse("mysql://db?waitForConnections=true&charset=utf8&password=x&" + secret + "&allowMultiQueries=true")
	if err != nil {
		t.Fatal(err)
	}
	const want = "(name not shown), allowMultiQueries, waitForConnections"
	if got := strings.Join(parsed.Ignored, ", "); got != want {
		t.Errorf("ignored %q, want %q", got, want)
	}
}

func TestFrameworksURLsWorkAsPasted(t *testing.T) {
	const (
		plain      = "db:3306 plain"
		preferred  = "db:3306 preferred"
		unverified = "db:3306 unverified"
		chainOnly  = "db:3306 chain only"
		verified   = "db:3306 verified"
	)
	for url, want := range map[string]string{
		"mysql2://u:p@db/app?reconnect=true&encoding=utf8mb4&pool=5":       preferred,
		"trilogy://u:p@db/app?ssl_mode=verify_identity":                    verified,
		"mysql+pymysql://u:p@db/app?charset=utf8mb4":                       preferred,
		"mysql+pymysql://u:p@/app?unix_socket=/s":                          "/s plain",
		"mysql+mysqldb://u:p@db/app?ssl_verify_identity=true":              verified,
		"mariadb+mariadbconnector://u:p@db/app":                            preferred,
		"mysql://u:p@db:3306/app?serverVersion=8.0.32&charset=utf8mb4":     preferred,
		"pdo_mysql://u:p@db/app?serverVersion=10.11.2-MariaDB":             preferred,
		"mysql://u:p@db/app?sslaccept=strict&connection_limit=5":           verified,
		"mysql://u:p@db/app?sslaccept=accept_invalid_certs":                unverified,
		"mysql://u:p@db/app?sslmode=require":                               unverified,
		"mysql://u:p@db/app?sslmode=disable":                               plain,
		"mysql://u:p@db/app?sslmode=require&sslaccept=strict":              verified,
		`mysql://u:p@db/app?ssl={"rejectUnauthorized":true}`:               verified,
		"mysql://u:p@db/app?tls=true&parseTime=true":                       verified,
		"mysql://u:p@localhost/app?socketPath=/s":                          "/s plain",
		"jdbc:mysql://u:p@db/app?useSSL=false&serverTimezone=UTC":          plain,
		"jdbc:mariadb://u:p@db/app?sslMode=verify-full&autoReconnect=true": verified,

		"jdbc:mariadb://db/app?useSsl=true":                                               verified,
		"jdbc:mariadb://db/app?useSSL=false":                                              plain,
		"jdbc:mariadb://db/app?useSsl=true&trustServerCertificate=true":                   unverified,
		"jdbc:mariadb://db/app?useSsl=true&trustServerCertificate=false":                  verified,
		"jdbc:mariadb://db/app?useSsl=true&disableSslHostnameVerification=true":           chainOnly,
		"jdbc:mariadb://db/app?sslMode=verify-full&trustServerCertificate=true":           verified,
		"jdbc:mariadb://localhost/app?localSocket=/s&useResetConnection=true":             "/s plain",
		"jdbc:mariadb://db/app?usePipelineAuth=false&disablePipeline=true":                preferred,
		"jdbc:mysql://db/app?useSsl=true&permitMysqlScheme":                               verified,
		"jdbc:mysql://db/app?useSSL=true&requireSSL=false":                                unverified,
		"jdbc:mysql://db/app?useSSL=true&verifyServerCertificate=true":                    chainOnly,
		"jdbc:mysql://db/app?sslMode=VERIFY_IDENTITY&enabledTLSProtocols=TLSv1.2,TLSv1.3": verified,
		"jdbc:mysql://db/app?allowMultiQueries=true&serverTimezone=GMT%2B8":               preferred,
		"mariadb://db/app?useSsl=true":                                                    unverified,
	} {
		parsed, err := Parse(url)
		if err != nil {
			t.Errorf("%s: %v", url, err)
			continue
		}
		safety := "verified"
		switch cfg := parsed.Server; {
		case cfg.TLS == nil:
			safety = "plain"
		case cfg.AllowFallbackToPlaintext:
			safety = "preferred"
		case cfg.TLS.VerifyConnection != nil:
			safety = "chain only"
		case cfg.TLS.InsecureSkipVerify:
			safety = "unverified"
		}
		if got := parsed.Server.Addr + " " + safety; got != want {
			t.Errorf("%s gives %s, want %s", url, got, want)
		}
	}
}

func TestParametersThatMatterAreNeverDropped(t *testing.T) {
	const separator = `after one "?"`
	for text, want := range map[string]string{
		"jdbc:mysql://app:PW@h:1/db;useSSL=true;requireSSL=true": separator,
		"jdbc:mysql://h/db;user=app;password=PW":                 separator,
		"mysql://app:PW@h:1/db&ssl-mode=REQUIRED":                separator,
		"mysql://app:PW@h:1/ssl-mode=REQUIRED":                   separator,
		"mysql://app:PW@%2Fs/db&user=other":                      separator,
		"mysql://app:PW@h/db?charset=utf8?ssl-mode=REQUIRED":     separator,
		"mysql://app:PW@h/db?charset=utf8,ssl-mode=REQUIRED":     separator,
		"mysql://app:PW@h/db?colour=red ssl-mode=REQUIRED":       separator,
		"mysql://app@/db?socket=/s?password=PW":                  separator,
		"app:PW@tcp(h)/db&tls=true":                              separator,
		"app:PW@tcp(h)/db?charset=utf8;tls=true":                 separator,
		"mysql://h/db?read_default_file=/PW.cnf":                 `"read_default_file"`,
		"mysql://h/db?read_default_group=PW":                     `"read_default_group"`,
		"mysql://h/db?option_files=/PW.cnf":                      `"option_files"`,
		"mysql://h/db?Server=PW":                                 `"Server"`,
		"mysql://h/db?address=PW":                                `"address"`,
		"mysql://h/db?uid=PW":                                    `"uid"`,
	} {
		_, err := Parse(strings.ReplaceAll(text, "PW", secret))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestLookalikesOfMisplacedParametersAreAccepted(t *testing.T) {
	for _, text := range []string{
		"mysql://u:a;b&ssl=c@h/a%3Bb%3Dc",
		"mysql://h?user=u&password=a?b&useServerPrepStmts=true&GuidFormat=None",
		"mysql://h?user=u&password=a%3Fssl=",
		"mysql://h?sessionVariables=sql_mode=ANSI,wait_timeout=60&init_command=SET sql_mode=ANSI",
		"u@tcp(h)/db?foreign_key_checks=0&unique_checks=0&query_cache_type=0",
		"u:a?tls=b@tcp(h)/db?charset=utf8mb4,utf8&tls=true",
	} {
		if _, err := Parse(text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}
