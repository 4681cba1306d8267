//go:build unix

package source

import "os"

// defaultFile returns the file that the driver reads if neither a parameter nor its variable is set.
func defaultFile(parameter string) string {
	return os.Getenv("HOME") + map[string]string{
		"passfile":    "/.pgpass",
		"sslrootcert": "/.postgresql/root.crt",
		"sslcert":     "/.postgresql/postgresql.crt",
		"sslkey":      "/.postgresql/postgresql.key",
	}[parameter]
}
