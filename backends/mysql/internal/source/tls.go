package source

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// The values of ssl-mode.
const (
	modeDisabled       = "DISABLED"
	modePreferred      = "PREFERRED"
	modeRequired       = "REQUIRED"
	modeVerifyCA       = "VERIFY_CA"
	modeVerifyIdentity = "VERIFY_IDENTITY"
)

type tlsSettings struct {
	mode      string
	ca, caDir string
	cert, key string
}

func (t tlsSettings) apply(cfg *mysql.Config) error {
	mode := strings.ReplaceAll(strings.ToUpper(t.mode), "-", "_")
	if mode == "" && (t.ca != "" || t.caDir != "") {
		mode = modeVerifyCA
	}
	mode = cmp.Or(mode, modePreferred)
	if mode == modeDisabled || (mode == modePreferred && cfg.Net == "unix") {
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
		err = errors.New("ssl-mode is unknown; use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	if err == nil {
		config.Certificates, err = t.identity()
	}
	cfg.TLS = config
	return err
}

// authorities returns nil, which stands for the system's, if none is given.
func (t tlsSettings) authorities() (*x509.CertPool, error) {
	if t.ca == "" && t.caDir == "" {
		return nil, nil
	}
	var pem []byte
	if t.ca != "" {
		var err error
		if pem, err = os.ReadFile(t.ca); err != nil {
			return nil, fmt.Errorf("cannot read ssl-ca: %w; check its path and permissions", err)
		}
	}
	entries, _ := os.ReadDir(t.caDir)
	for _, entry := range entries {
		more, _ := os.ReadFile(t.caDir + "/" + entry.Name())
		pem = append(append(pem, '\n'), more...)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("there is no certificate in %q; give the CA's in PEM form", cmp.Or(t.ca, t.caDir))
	}
	return pool, nil
}

func (t tlsSettings) identity() ([]tls.Certificate, error) {
	if t.cert == "" && t.key == "" {
		return nil, nil
	}
	// One file may hold both.
	pair, err := tls.LoadX509KeyPair(cmp.Or(t.cert, t.key), cmp.Or(t.key, t.cert))
	if err != nil {
		return nil, fmt.Errorf("cannot load ssl-cert and ssl-key: %w; give a matching pair in PEM form", err)
	}
	return []tls.Certificate{pair}, nil
}

// verifyChain checks who signed the server's certificate, and not whose it is.
func verifyChain(state tls.ConnectionState, roots *x509.CertPool) error {
	intermediates := x509.NewCertPool()
	for _, cert := range state.PeerCertificates[1:] {
		intermediates.AddCert(cert)
	}
	if _, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates}); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
	}
	return nil
}
