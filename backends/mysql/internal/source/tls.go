package source

import (
	"cmp"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"

	"runlock/backends/internal/sourcetext"
	"runlock/internal/limit"
)

// The values of ssl-mode.
const (
	modeDisabled       = "DISABLED"
	modePreferred      = "PREFERRED"
	modeRequired       = "REQUIRED"
	modeVerifyCA       = "VERIFY_CA"
	modeVerifyIdentity = "VERIFY_IDENTITY"

	modeList = "DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY"
)

type tlsSettings struct {
	mode      string
	ca, caDir string
	cert, key string
	version   string
}

func (t tlsSettings) apply(cfg *mysql.Config) error {
	mode := strings.ReplaceAll(strings.ToUpper(t.mode), "-", "_")
	if mode == "" && t.hasAuthorities() {
		mode = modeVerifyCA
	}
	mode = cmp.Or(mode, modePreferred)
	needless := mode == modePreferred && cfg.Net == "unix"
	if mode == modeDisabled || needless {
		return nil
	}
	config := &tls.Config{InsecureSkipVerify: mode != modeVerifyIdentity}
	var err error
	switch mode {
	case modePreferred:
		cfg.AllowFallbackToPlaintext = true
	case modeRequired:
	case modeVerifyCA:
		config.RootCAs, err = t.authorities()
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state, config.RootCAs) }
	case modeVerifyIdentity:
		config.RootCAs, err = t.authorities()
		if cfg.Net == "unix" {
			config.ServerName = "localhost" // over TCP the driver takes it from the address
		}
	default:
		err = errors.New("ssl-mode is unknown; use " + modeList)
	}
	if err != nil {
		return err
	}
	config.Certificates, err = t.clientCertificates()
	if err != nil {
		return err
	}
	cfg.TLS = config
	return t.limitVersions(config)
}

func (t tlsSettings) hasAuthorities() bool { return t.ca != "" || t.caDir != "" }

// authorities returns nil, which stands for the system's, if none is given.
func (t tlsSettings) authorities() (*x509.CertPool, error) {
	if !t.hasAuthorities() {
		return nil, nil
	}
	pool := x509.NewCertPool()
	if t.ca != "" {
		text, err := readPEM("ssl-ca", t.ca)
		if err != nil {
			return nil, err
		}
		pool.AppendCertsFromPEM(text)
	}
	entries, _ := os.ReadDir(t.caDir)
	for _, entry := range entries {
		// Such a directory may also have subdirectories, and keys that only root can read.
		text, err := readPEM("the ssl-capath entry", t.caDir+"/"+entry.Name())
		if limit.Exceeded(err) {
			return nil, err
		}
		pool.AppendCertsFromPEM(text)
	}
	if pool.Equal(x509.NewCertPool()) {
		return nil, fmt.Errorf("there is no certificate in %q; give the CA's in PEM form",
			limit.Shorten(cmp.Or(t.ca, t.caDir)))
	}
	return pool, nil
}

func (t tlsSettings) clientCertificates() ([]tls.Certificate, error) {
	if t.cert == "" && t.key == "" {
		return nil, nil
	}
	var cert, key []byte
	var err error
	if t.cert != "" {
		cert, err = readPEM("ssl-cert", t.cert)
	}
	if t.key != "" && err == nil {
		key, err = readPEM("ssl-key", t.key)
	}
	if err != nil {
		return nil, err
	}
	// One file may hold both.
	if t.cert == "" {
		cert = key
	}
	if t.key == "" {
		key = cert
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("cannot load ssl-cert and ssl-key: %s; give a matching pair in PEM form",
			limit.Shorten(err.Error()))
	}
	return []tls.Certificate{pair}, nil
}

// readPEM takes the name of the setting for its error.
func readPEM(setting, path string) ([]byte, error) {
	data, err := limit.ReadFile(path, sourcetext.MaxFileBytes)
	if err != nil {
		return nil, sourcetext.FileError(setting, path, err)
	}
	return data, nil
}

// verifyChain checks who signed the server's certificate, and not whose it is.
func verifyChain(state tls.ConnectionState, roots *x509.CertPool) error {
	intermediates := x509.NewCertPool()
	for _, cert := range state.PeerCertificates[1:] {
		intermediates.AddCert(cert)
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: intermediates}
	if _, err := state.PeerCertificates[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
	}
	return nil
}

// pinPublicKey has a password that goes without TLS be encrypted to this key, and not to one that
// the server presents.
func pinPublicKey(cfg *mysql.Config, path string) error {
	data, err := readPEM("server-public-key-path", path)
	if err != nil {
		return err
	}
	if block, _ := pem.Decode(data); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if key, ok := parsed.(*rsa.PublicKey); ok {
			mysql.RegisterServerPubKey(path, key)
			cfg.ServerPubKey = path
			return nil
		}
	}
	return fmt.Errorf("there is no RSA public key in %q; give the server's in PEM form", path)
}

// limitVersions applies tls-version, a list such as TLSv1.2,TLSv1.3. Older ones are never used.
func (t tlsSettings) limitVersions(config *tls.Config) error {
	has12, has13 := strings.Contains(t.version, "1.2"), strings.Contains(t.version, "1.3")
	switch {
	case t.version == "", has12 && has13:
	case has13:
		config.MinVersion = tls.VersionTLS13
	case has12:
		config.MaxVersion = tls.VersionTLS12
	default:
		return errors.New("tls-version allows neither TLSv1.2 nor TLSv1.3; add one")
	}
	return nil
}
