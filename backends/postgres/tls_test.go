//go:build linux

package postgres_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// selfSigned returns the files of a certificate for 127.0.0.1, which is its own CA.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	bed.Must(t, err)
	cert := &x509.Certificate{
		Subject:   pkix.Name{CommonName: bed.Unique("test")},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certDER, err := x509.CreateCertificate(rand.Reader, cert, cert, key.Public(), key)
	bed.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	bed.Must(t, err)
	dir := bed.Dir(t)
	write := func(name, kind string, der []byte) string {
		return bed.Write(t, dir+name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("/cert.pem", "CERTIFICATE", certDER), write("/key.pem", "PRIVATE KEY", keyDER)
}

// giveKeyToServer makes a key private to the user who runs the shared server, as PostgreSQL demands.
func giveKeyToServer(t *testing.T, keyFile string) {
	info, err := os.Stat(bed.SharedPostgres(t).Dir + "/data")
	bed.Must(t, err)
	bed.Must(t, os.Chown(keyFile, int(info.Sys().(*syscall.Stat_t).Uid), -1))
	bed.Must(t, os.Chmod(keyFile, 0o600))
}

func TestParameterCAVerifiesTheServer(t *testing.T) {
	t.Parallel()
	ca, key := selfSigned(t)
	otherCA, _ := selfSigned(t)
	giveKeyToServer(t, key)
	url := bed.NewPostgres(t, "--ssl=on", "--ssl-cert-file="+ca, "--ssl-key-file="+key).Role(t).URL()
	byName := strings.Replace(url, "127.0.0.1", "localhost", 1)
	run := func(source string, variables ...string) bed.Result {
		cmd := bed.Command(bed.Binary(t), "--postgres", source, "echo", "ran")
		cmd.Env = append(cmd.Env, variables...)
		return bed.Launch(t, cmd).Wait()
	}
	run(byName + "&ca=" + ca).Printed("ran\n")
	run(url+"&ca="+otherCA).Complained(125, "unknown authority")
	run(url+"&sslmode=prefer&ca="+otherCA).Complained(125, "unknown authority")
	run(url+"&ca="+otherCA, "PGSSLMODE=disable").Complained(125, "unknown authority")
	run(byName+"&ca="+ca, "PGSSLMODE=verify-full").Complained(125, "certificate", "localhost")
	run(bed.SharedPostgres(t).Role(t).URL()+"&ca="+ca).Complained(125, "TLS")

	// The driver gets what runlock has taken out of a pipe.
	const script = `PGPASSFILE=<(echo "*:*:*:*:$3") PGSSLROOTCERT=<(cat "$2") "$0" --postgres <(echo "$1") echo ran`
	source := strings.Replace(url, ":"+bed.Password, "", 1) + "&sslmode=verify-full"
	bed.Launch(t, bed.Command("bash", "-c", script, bed.Binary(t), source, ca, bed.Password)).Wait().Printed("ran\n")
}
