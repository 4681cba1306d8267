package urlparam

import (
	"net/url"
	"strings"
	"testing"
)

func ignoreAll(t *testing.T, query string) ([]string, error) {
	t.Helper()
	unknown, err := url.ParseQuery(query)
	if err != nil {
		t.Fatal(err)
	}
	return Ignore(unknown, query)
}

func TestOtherNamesAreListed(t *testing.T) {
	for query, want := range map[string]string{
		"":                            "",
		"zone=1&Cache=secret&zone=2":  "Cache zone",
		"class_loader=a%40b":          "class_loader",
		"secret&secret2=&sec!ret=1":   hiddenName,
		"pool[max]=5&line%0Abreak=on": hiddenName + " pool[max]",
	} {
		names, err := ignoreAll(t, query)
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", query, got, err, want)
		}
	}
}

func TestNamesAboutTheConnectionAreRefused(t *testing.T) {
	for query, want := range map[string]string{
		"a=1&useSSL=secret": `"useSSL"`,
		"TLSProfile=secret": `"TLSProfile"`,
		"rootCert=secret":   `"rootCert"`,
		"sock=secret":       `"sock"`,
		"hostaddr=secret":   `"hostaddr"`,
		"portNumber=secret": `"portNumber"`,
		"username=secret":   `"username"`,
		"passwd=secret":     `"passwd"`,
		"trustStore=secret": `"trustStore"`,
		"keyStore=secret":   `"keyStore"`,
		"pipe=secret":       `"pipe"`,
		"PWD=secret":        `"PWD"`,
		"encrypt=secret":    `"encrypt"`,
		"password:secret":   hiddenName,
		"passwordsecret":    hiddenName,
		"secret=x@db":       "percent-encode",
	} {
		_, err := ignoreAll(t, query)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want an error with %s", query, err, want)
		}
	}
}

func TestNamesThatAskForACheckAreRefused(t *testing.T) {
	for name := range strings.FieldsSeq(`verify verifyPeer verify_identity reject_unauthorized rejectUnauthorized
		trust trusted fingerprint serverThumbprint ca ca_file CAFile caPath ca-bundle rootCA rootca root root_pem
		server_ca secure insecure requireSecureTransport validate validateServer checkServerIdentity
		peer_name servername sni crl crlfile ocsp pin pin-sha256 pinnedKey serverPublicKey allowSelfSigned`) {
		if _, err := ignoreAll(t, name+"=1"); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want an error", name, err)
		}
	}
}

func TestLookalikesOfChecksAreIgnored(t *testing.T) {
	for name := range strings.FieldsSeq(`cache cachePrepStmts application local localInfile locale scale cast
		typeCast capacity allowLoadLocalInfile validationQuery poolValidMinDelay validate_connection checkDuplicate
		health_check verify_timeout secure_auth insecureAuth PersistSecurityInfo get_server_public_key
		pinGlobalTxToPhysicalConnection ping pool_pre_ping mapping useLocalSessionState foreign_key_checks`) {
		if _, err := ignoreAll(t, name+"=1"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
