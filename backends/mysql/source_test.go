//go:build linux

package mysql_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

func TestEverySourceFormReachesTheSameLock(t *testing.T) {
	c := onSharedServer(t)
	const password = `p@:/?#% "w`
	c.Exec(t, "ALTER USER "+c.User+" IDENTIFIED BY ?", password)
	host, port, _ := net.SplitHostPort(c.Addr)
	home := bed.Dir(t)
	account := fmt.Sprintf("user=%s\npassword='%s'\n", c.User, password)
	bed.Write(t, home+"/tcp.cnf", "[client]\n"+account+"[runlock]\nhost="+host+"\nport="+port+"\n")
	bed.Write(t, home+"/socket.cnf", "[client-mariadb]\n"+account+"port=1\nsocket="+c.Socket+"\n")
	bed.Write(t, home+"/windows.cnf", "\ufeff"+strings.ReplaceAll(bed.Read(home+"/tcp.cnf"), "\n", "\r\n"))
	login := url.UserPassword(c.User, password).String()
	query := url.Values{"user": {c.User}, "password": {password}}.Encode()

	c.Session(t, "DO GET_LOCK(?, 0)", c.name)
	for source, variable := range map[string]string{
		"mysql://" + login + "@" + c.Addr + "/no_such_database":                       "",
		"MariaDB://" + login + "@localhost:" + port:                                   "",
		"mysql://" + login + "@/?socket=" + c.Socket:                                  "",
		"mysql://" + login + "@" + url.QueryEscape(c.Socket) + "/app":                 "",
		"jdbc:mysql://" + c.Addr + "/app?allowMultiQueries=true&" + query:             "",
		"mysql://" + c.User + "@" + c.Addr:                                            "MYSQL_PWD=" + password,
		c.User + ":" + password + "@tcp(" + c.Addr + ")/app?parseTime=1&charset=utf8": "",
		c.User + "@unix(" + c.Socket + ")/":                                           "MYSQL_PWD=" + password,
		home + "/tcp.cnf":                                                             "MYSQL_PWD=wrong",
		"./socket.cnf":                                                                "",
		"~/windows.cnf":                                                               "HOME=" + home,
		"env:LOCK_DB":                                                                 "LOCK_DB=mysql://" + login + "@" + c.Addr + "\r\n",
	} {
		cmd := bed.Command(bed.Binary(t), "--mysql", source, "-n", c.name, "-E", "9", "true")
		cmd.Dir, cmd.Env = home, append(cmd.Env, variable)
		bed.Launch(t, cmd).Wait().Silent(9)
	}
}

func TestRawCharactersInAPassword(t *testing.T) {
	c := onSharedServer(t)
	const password = "a^b|{c}[d]<e> \"f\\`ä@:;&=,'"
	c.Exec(t, "ALTER USER "+c.User+" IDENTIFIED BY ?", password)
	c.via("mysql://"+c.User+":"+password+"@"+c.Addr).run("echo", "ran").Printed("ran\n")
}

// A certificate is one on disk.
type certificate struct {
	*x509.Certificate
	key               crypto.Signer
	certFile, keyFile string
}

// issue makes a CA if there is no issuer, and else a certificate for 127.0.0.1.
func issue(t *testing.T, issuer *certificate) *certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	bed.Must(t, err)
	return issueWith(t, issuer, key, []net.IP{net.IPv4(127, 0, 0, 1)})
}

func issueWith(t *testing.T, issuer *certificate, key crypto.Signer, addresses []net.IP) *certificate {
	c := &certificate{key: key, Certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: bed.Unique("test")}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true, IPAddresses: addresses,
	}}
	if issuer == nil {
		issuer = c
	}
	der, err := x509.CreateCertificate(rand.Reader, c.Certificate, issuer.Certificate, key.Public(), issuer.key)
	bed.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	bed.Must(t, err)
	dir := bed.Dir(t)
	c.certFile = bed.Write(t, dir+"/cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	c.keyFile = bed.Write(t, dir+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
	return c
}

func TestTLSModes(t *testing.T) {
	t.Parallel()
	ca, otherCA := issue(t, nil), issue(t, nil)
	own, user := issue(t, ca), issue(t, ca)
	c := newClient(t, bed.NewServer(t, "--ssl-ca="+ca.certFile, "--ssl-cert="+own.certFile, "--ssl-key="+own.keyFile))
	c.Exec(t, "ALTER USER "+c.User+" REQUIRE SSL")
	byName := strings.Replace(c.URL(), "127.0.0.1", "localhost", 1)
	host, port, _ := net.SplitHostPort(c.Addr)
	optionFile := func(lines string) string {
		return bed.Write(t, bed.Dir(t)+"/my.cnf", fmt.Sprintf("[client]\nhost=%s\nport=%s\nuser=%s\npassword=%s\n%s", host, port, c.User, bed.Password, lines))
	}
	jdbc := func(driver, host string) string {
		return fmt.Sprintf("jdbc:%s://%s:%s/app?user=%s&password=%s&useSSL=true", driver, host, port, c.User, url.QueryEscape(bed.Password))
	}
	withCA := "&serverSslCert=" + ca.certFile
	for source, refusal := range map[string]string{
		c.URL():                        "",
		c.URL() + "?ssl-mode=required": "",
		c.URL() + "?ssl-mode=DISABLED": "requires TLS",
		fmt.Sprintf("%s:%s@tcp(%s)/", c.User, bed.Password, c.Addr):             "",
		fmt.Sprintf("%s:%s@tcp(%s)/?tls=false", c.User, bed.Password, c.Addr):   "requires TLS",
		fmt.Sprintf("%s:%s@tcp(%s)/?tls=true", c.User, bed.Password, c.Addr):    "unknown authority",
		byName + "?ssl-mode=VERIFY_CA&ssl-ca=" + ca.certFile:                    "",
		c.URL() + "?ssl-ca=" + otherCA.certFile:                                 "unknown authority",
		byName + "?ca=" + ca.certFile:                                           "",
		c.URL() + "?ca=" + otherCA.certFile:                                     "unknown authority",
		c.URL() + "?ssl-mode=REQUIRED&ca=" + otherCA.certFile:                   "unknown authority",
		byName + "?ssl-mode=VERIFY_IDENTITY&ca=" + ca.certFile:                  "localhost",
		c.URL() + "?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + ca.certFile:             "",
		byName + "?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + ca.certFile:              "localhost",
		optionFile("ssl-verify-server-cert\nssl_ca=" + ca.certFile):             "",
		optionFile("ssl-capath=" + strings.TrimSuffix(ca.certFile, "cert.pem")): "",
		optionFile("ssl-verify-server-cert"):                                    "unknown authority",
		optionFile("skip-ssl"):                                                  "requires TLS",

		jdbc("mysql", host): "",
		jdbc("mysql", host) + "&verifyServerCertificate=true": "unknown authority",
		jdbc("mariadb", host): "unknown authority",
		jdbc("mariadb", host) + "&trustServerCertificate=true":                         "",
		jdbc("mariadb", host) + withCA:                                                 "",
		jdbc("mariadb", "localhost") + withCA:                                          "localhost",
		jdbc("mariadb", "localhost") + withCA + "&disableSslHostnameVerification=true": "",
		jdbc("mariadb", host) + "&disableSslHostnameVerification=true":                 "unknown authority",
	} {
		result := c.via(source).run("echo", "ran")
		if refusal == "" {
			result.Printed("ran\n")
		} else {
			result.Complained(125, refusal)
		}
	}

	c.Exec(t, "ALTER USER "+c.User+" REQUIRE X509")
	c.run("echo", "ran").Complained(125, "Access denied")
	// Watching the socket must neither disturb TLS nor miss its end.
	first, job := c.via(c.URL()+"?ssl-cert="+user.certFile+"&ssl-key="+user.keyFile).hold("sleep 2.2; ready; block", "--lease", "6s")
	killed := c.owner()
	c.Exec(t, "KILL ?", killed)
	bed.Await(t, "the retake", func() bool { return c.owner() > killed })
	job.Release()
	first.Wait().Silent(0)
}

func TestRequiredTLSNeverFallsBack(t *testing.T) {
	t.Parallel()
	noTLS := "--tls-version="
	if bed.SharedServer(t).MariaDB {
		noTLS = "--skip-ssl"
	}
	c := newClient(t, bed.NewServer(t, noTLS))
	c.run("echo", "ran").Printed("ran\n")
	c.via(c.URL()+"?ssl-mode=REQUIRED").run("echo", "ran").Complained(125, "offers no TLS")
}

func TestOptionFileGivesStateDBAndLease(t *testing.T) {
	c := onSharedServer(t)
	db, other := c.StateDB(t), c.StateDB(t)
	c = c.via(c.optionFile(bed.Dir(t)+"/db.cnf", c.Addr, "state_db = "+db+"\nlease = 5m\n"))
	c.run("--once-per", "36500d", "echo", "ran").Printed("ran\n")
	c.subcommand("status", "--json").Lock("idle")
	c.run("--state-db", other, "--lease", "7", "--once-per", "36500d", "echo", "ran").Printed("ran\n")
	for db, want := range map[string]int{db: 300, other: 7} {
		if got := c.Int(t, "SELECT term_us DIV 1000000 FROM "+db+".runlock_lease"); got != want {
			t.Errorf("the lease is %d s, want %d", got, want)
		}
	}
}

func TestSocketThatAnyoneCouldHaveMadeIsRefused(t *testing.T) {
	c := onSharedServer(t)
	bed.NeedNamespaces(t)
	socket := bed.Dir(t) + "/mysql.sock"
	bed.Must(t, os.Chmod(filepath.Dir(socket), 0o777|os.ModeSticky))
	bed.Must(t, os.Symlink(c.Socket, socket))
	c = c.via(c.URLVia("localhost?socket=" + socket))
	c.run("echo", "ran").Printed("ran\n")
	bed.Must(t, os.Lchown(socket, 54321, 54321))
	c.run("echo", "ran").Complained(125, "anyone can create it", "54321")
}

func TestExpiredPasswordGetsItsCure(t *testing.T) {
	c := onSharedServer(t)
	c.Exec(t, "ALTER USER "+c.User+" PASSWORD EXPIRE")
	c.run("echo", "ran").Complained(125, "set a new password")
}

func TestOldFashionedTLSGetsItsCure(t *testing.T) {
	t.Parallel()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	bed.Must(t, err)
	own := issueWith(t, nil, key, nil)
	files := []string{"--ssl-cert=" + own.certFile, "--ssl-key=" + own.keyFile}
	c := newClient(t, bed.NewServer(t, files...))
	c.via(c.URL()+"?ssl-mode=VERIFY_IDENTITY&ssl-ca="+own.certFile).run("echo", "ran").Complained(125, "only a Common Name", "VERIFY_CA")
	c.via(c.URL()+"?ssl-mode=VERIFY_CA&ssl-ca="+own.certFile).run("echo", "ran").Printed("ran\n")
	if !c.MariaDB {
		return // MySQL 8.4 cannot be limited to RSA key exchange
	}
	c = newClient(t, bed.NewServer(t, append(files, "--tls-version=TLSv1.2", "--ssl-cipher=AES128-GCM-SHA256")...))
	c.run("echo", "ran").Complained(125, "RSA key exchange", "GODEBUG=tlsrsakex=1")
	cmd := bed.Command(append([]string{bed.Binary(t)}, c.args("echo", "ran")...)...)
	cmd.Env = append(cmd.Env, "GODEBUG=tlsrsakex=1")
	bed.Launch(t, cmd).Wait().Printed("ran\n")
}
