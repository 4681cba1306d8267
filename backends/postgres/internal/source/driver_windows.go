package source

import "os"

// defaultFile returns the file that the driver reads if neither a parameter nor its variable is set.
func defaultFile(parameter string) string {
	return os.Getenv("APPDATA") + map[string]string{
		"passfile":    `\postgresql\pgpass.conf`,
		"sslrootcert": `\postgresql\root.crt`,
		"sslcert":     `\postgresql\postgresql.crt`,
		"sslkey":      `\postgresql\postgresql.key`,
	}[parameter]
}
