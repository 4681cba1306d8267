package cmd_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

func newFIFO(t *testing.T, path string) string {
	bed.Must(t, syscall.Mkfifo(path, 0o600))
	return path
}

// startLine takes the arguments of env(1), in which the word runlock stands for the binary.
func startLine(t *testing.T, line string) *bed.Process {
	argv := []string{"env"}
	for word := range strings.FieldsSeq(line) {
		if word == "runlock" {
			word = bed.Binary(t)
		}
		argv = append(argv, word)
	}
	return bed.Launch(t, bed.Command(argv...))
}

func complainedBriefly(t *testing.T, p *bed.Process, parts ...string) {
	t.Helper()
	if result := p.Wait().Complained(125, parts...); len(result.Stderr) > 500 {
		t.Errorf("the line has %d bytes: %.500s", len(result.Stderr), result.Stderr)
	}
}

func TestFilesHaveLimits(t *testing.T) {
	t.Parallel()
	addr := "127.0.0.1:" + bed.FreePort(t)
	mysql, postgres := "runlock --mysql mysql://u@"+addr, "runlock --postgres postgres://u@"+addr+"/db"
	for path, cause := range map[string]string{
		"/dev/zero":                    "iB; check the path",
		newFIFO(t, bed.Dir(t)+"/fifo"): "pipe",
	} {
		linkAs := func(name string) (dir string) {
			dir = bed.Dir(t)
			bed.Must(t, os.Mkdir(dir+"/.postgresql", 0o700))
			bed.Must(t, os.Symlink(path, dir+"/"+name))
			return dir
		}
		optionFile := func(line string) string {
			return "runlock --mysql " + bed.Write(t, bed.Dir(t)+"/my.cnf", "[client]\nsocket=/absent\n"+line)
		}
		var runs []*bed.Process // all at once, since each may wait for the limit
		for _, line := range []string{
			mysql + "?ssl-ca=" + path,
			mysql + "?ssl-capath=" + linkAs("ca.pem"),
			mysql + "?ssl-cert=" + path,
			mysql + "?ssl-key=" + path,
			optionFile("server-public-key-path=" + path),
			optionFile("!include " + path),
			optionFile("!includedir " + linkAs("more.cnf")),
			"runlock --mysql " + path,
			"runlock --postgres " + path,
			postgres + "?ca=" + path,
			postgres + "?sslrootcert=" + path,
			postgres + "?passfile=" + path,
			postgres + "?sslkey=/dev/null&sslcert=" + path,
			postgres + "?sslcert=/dev/null&sslkey=" + path,
			"PGPASSFILE=" + path + " " + postgres,
			"PGSSLROOTCERT=" + path + " " + postgres,
			"PGSSLCERT=" + path + " " + postgres,
			"PGSSLKEY=" + path + " " + postgres,
			"HOME=" + linkAs(".pgpass") + " " + postgres,
			"HOME=" + linkAs(".postgresql/root.crt") + " " + postgres,
			"HOME=" + linkAs(".postgresql/postgresql.crt") + " " + postgres,
			"HOME=" + linkAs(".postgresql/postgresql.key") + " " + postgres,
		} {
			runs = append(runs, startLine(t, line+" true"))
		}
		for _, p := range runs {
			complainedBriefly(t, p, cause)
		}
	}
}

func TestCheckAnswersInTimeBehindAFIFO(t *testing.T) {
	t.Parallel()
	fifo := newFIFO(t, bed.Dir(t)+"/fifo")
	bed.Binary(t)
	start := time.Now()
	for _, p := range []*bed.Process{
		startLine(t, "TZ="+fifo+" runlock status --check --mysql "+fifo),
		startLine(t, "TZ="+fifo+" runlock status --check --postgres "+fifo),
	} {
		if result := p.Wait().Exited(3); !strings.Contains(result.Stdout, "longer than 5s") {
			t.Errorf("the check says %s", result.Stdout)
		}
	}
	if took := time.Since(start); took > 7*time.Second {
		t.Errorf("the check took %v", took)
	}
}

func TestOptionFileFromAPipe(t *testing.T) {
	t.Parallel()
	account := bed.SharedServer(t).Account(t, "")
	options := "[runlock]\nsocket=" + account.Socket + "\nuser=" + account.User +
		"\npassword=" + bed.Password + "\nstate-db=" + account.StateDB(t)
	const script = `"$0" --mysql <(echo "$1") echo ran`
	bed.Launch(t, bed.Command("bash", "-c", script, bed.Binary(t), options)).Wait().Printed("ran\n")
}

func TestEndlessTZ(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	fifo := newFIFO(t, bed.Dir(t)+"/fifo")
	for tz, cause := range map[string]string{
		"/dev/zero":             "no time zone",
		":" + fifo:              "no time zone",
		"../../../../.." + fifo: "no time zone",
		bed.Write(t, bed.Dir(t)+"/long", strings.Repeat("x", 100_000)): "longer than 64 KiB",
		strings.Repeat("A", 100_000) + "0":                             "longer than 1 KiB",
	} {
		env := "TZ=" + tz + " runlock "
		startLine(t, env+"--dir "+dir+" -n job echo ran").Wait().Printed("ran\n")
		startLine(t, env+"--dir "+dir+" -n job --log "+dir+"/log echo ran").Wait().Printed("ran\n")
		startLine(t, env+"status --dir "+dir+" job").Wait().Exited(1)
		startLine(t, env+"status --history --json --dir "+dir).Wait().Exited(0)
		complainedBriefly(t, startLine(t, env+"--dir "+dir+" --once-per 1d true"), cause)
		complainedBriefly(t, startLine(t, env+"--dir "+dir+" --expect-at @daily true"), cause)
	}
}

func TestScheduleBesideALogInUTC(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	startLine(t, "TZ=UTC runlock --dir "+dir+" --log "+dir+"/log --expect-at @daily true").Wait().Silent(0)
}

func TestLongValuesGetShortLines(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 60_000)
	addr := "127.0.0.1:" + bed.FreePort(t)
	optionFile := func(line string) string {
		return "runlock --mysql " + bed.Write(t, bed.Dir(t)+"/my.cnf", "[runlock]\nsocket=/absent\n"+line)
	}
	for line, cause := range map[string]string{
		"runlock --expect-at " + long:                                           "longer than 1 KiB",
		"DB=" + long + long + " runlock --mysql env:DB":                         "longer than 64 KiB",
		"DB=" + long + long + " runlock --postgres env:DB":                      "longer than 64 KiB",
		"runlock --mysql env:" + long:                                           "unset or empty",
		"runlock --mysql mysql://" + long + "@" + addr:                          "longer than 255 bytes",
		"runlock --mysql mysql://" + addr + "?ssl" + long + "=1":                "unknown parameter",
		"runlock --mysql mysql://" + addr + "?ssl-ca=" + long:                   "too long",
		"runlock --postgres postgres://" + addr + "/" + long:                    "longer than 255 bytes",
		"runlock --postgres postgres://" + addr + "/db?ca=" + long:              "too long",
		"runlock --postgres postgres://" + strings.Repeat(addr+",", 40) + "/db": "more than 32 hosts",
		optionFile(long + "=1"):                                                 "unknown key",
		optionFile("!include " + long):                                          "too long",
	} {
		complainedBriefly(t, startLine(t, line+" true"), cause)
	}
}
