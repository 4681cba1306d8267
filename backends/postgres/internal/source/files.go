package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"

	"github.com/jackc/pgx/v5/pgconn"

	"runlock/backends/internal/sourcetext"
	"runlock/internal/limit"
)

// fileVariables has the parameters that name a file, and the variable that stands in for each.
var fileVariables = map[string]string{
	"passfile":    "PGPASSFILE",
	"sslrootcert": "PGSSLROOTCERT",
	"sslcert":     "PGSSLCERT",
	"sslkey":      "PGSSLKEY",
}

// driverFiles reads each file before the driver does, which takes only paths and has no limits.
type driverFiles struct {
	checked map[string]bool   // by parameter
	piped   map[string][]byte // what was in a pipe, which can be read only once
}

func newDriverFiles() *driverFiles {
	return &driverFiles{checked: map[string]bool{}, piped: map[string][]byte{}}
}

// filesInUse returns the parameters whose files the driver reads.
func filesInUse(params map[string]string) (names []string) {
	if cmp.Or(params["password"], os.Getenv("PGPASSWORD")) == "" {
		names = append(names, "passfile")
	}
	if network, _ := pgconn.NetworkAddress(params["host"], 0); network == "unix" {
		return names
	}
	names = append(names, "sslrootcert")
	mode := cmp.Or(params["sslmode"], os.Getenv("PGSSLMODE"))
	certMode := cmp.Or(params["sslcertmode"], os.Getenv("PGSSLCERTMODE"))
	if mode == "disable" || certMode == "disable" {
		return names
	}
	return append(names, "sslcert", "sslkey")
}

// check refuses a file that is over a limit. It leaves any other fault to the driver, to which a
// missing file may be none.
func (f *driverFiles) check(params map[string]string) error {
	for _, name := range filesInUse(params) {
		path := cmp.Or(params[name], os.Getenv(fileVariables[name]), defaultFile(name))
		isSystemPool := name == "sslrootcert" && path == "system"
		if f.checked[name] || isSystemPool {
			continue
		}
		f.checked[name] = true
		if err := f.read(name, path); err != nil {
			return fmt.Errorf("%s %q: %w", name, limit.Shorten(path), err)
		}
	}
	return nil
}

func (f *driverFiles) read(name, path string) error {
	info, err := os.Stat(path)
	isPipe := err == nil && info.Mode()&fs.ModeNamedPipe != 0
	if isPipe && (name == "sslcert" || name == "sslkey") {
		return errors.New("it is a pipe, and each login reads it again; give a regular file")
	}
	data, err := limit.ReadFile(path, sourcetext.MaxFileBytes)
	if limit.Exceeded(err) {
		return err
	}
	if isPipe && err == nil {
		f.piped[name] = data
	}
	return nil
}

// parse gives the driver a new pipe in place of each that check has emptied.
func (f *driverFiles) parse(params map[string]string) (*pgconn.Config, error) {
	params = maps.Clone(params)
	for name, data := range f.piped {
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer func() { _ = reader.Close() }()
		go func() {
			_, _ = writer.Write(data)
			_ = writer.Close()
		}()
		params[name] = fmt.Sprint("/dev/fd/", reader.Fd())
	}
	return parseWithoutVariables(params)
}
