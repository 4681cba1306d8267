package source

import (
	"cmp"
	"errors"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/go-sql-driver/mysql"

	"runlock/internal/proc"
)

// settings are what a URL or an option file says, in the mysql client's terms.
type settings struct {
	user       string
	password   *string // an empty one is not a missing one
	host, port string
	socket     string
	useSocket  bool
	cleartext  bool
	tls        tlsSettings
	publicKey  string // the path of the server's RSA key
	// verifyingCA is a URL's parameter ca. Unlike ssl-ca, it counts beside a weaker ssl-mode too.
	verifyingCA string

	stateDB          string
	misplacedStateDB bool
	lease            time.Duration
}

// The client's default socket is fixed when it is built. These are Debian's, Red Hat's and the
// source's.
var usualSockets = []string{"/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"}

func (s *settings) configure() (*mysql.Config, error) {
	cfg := mysql.NewConfig()
	cfg.User = s.user
	if cfg.User == "" {
		cfg.User = proc.UserName()
	}
	cfg.Passwd = os.Getenv("MYSQL_PWD")
	if s.password != nil {
		cfg.Passwd = *s.password
	}
	cfg.AllowCleartextPasswords = s.cleartext
	if s.useSocket {
		cfg.Net, cfg.Addr = "unix", s.socketPath()
	} else {
		port, err := strconv.ParseUint(cmp.Or(s.port, "0"), 10, 16)
		if err != nil {
			return nil, errors.New("the port in the --mysql source is not a number up to 65535; correct it")
		}
		cfg.Net = "tcp"
		cfg.Addr = net.JoinHostPort(cmp.Or(s.host, "localhost"), strconv.Itoa(cmp.Or(int(port), 3306)))
	}
	if s.publicKey != "" {
		if err := pinPublicKey(cfg, s.publicKey); err != nil {
			return nil, err
		}
	}
	return cfg, s.tls.apply(cfg)
}

func (s *settings) socketPath() string {
	if s.socket != "" {
		return s.socket
	}
	for _, path := range usualSockets {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return usualSockets[0]
}
