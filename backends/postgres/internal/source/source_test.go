package source

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// home keeps the tests from reading the files and variables of whoever runs them.
func home(t *testing.T) string {
	dir, err := os.MkdirTemp("", "home") // Wine 8 cannot clean up a t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for _, variable := range []string{"HOME", "USERPROFILE", "APPDATA"} {
		t.Setenv(variable, dir)
	}
	for _, variable := range []string{"PGHOST", "PGPASSWORD", "PGPASSFILE", "PGSSLMODE"} {
		t.Setenv(variable, "")
	}
	return dir
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func tlsOf(host *pgconn.Config) string {
	switch {
	case host.TLSConfig == nil:
		return "plain"
	case len(host.Fallbacks) > 0:
		return "prefer"
	case host.TLSConfig.InsecureSkipVerify:
		return "require"
	}
	return "verify"
}

// summary has all that decides where the locks are, and how they are reached.
func summary(t *testing.T, text string) string {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		return err.Error()
	}
	var hosts []string
	for _, h := range s.Hosts {
		hosts = append(hosts, fmt.Sprintf("%s:%s@%s:%d", h.User, h.Password, h.Host, h.Port))
	}
	first := s.Hosts[0]
	parts := []string{strings.Join(hosts, ","), first.Database + "." + s.Schema, tlsOf(first), first.RuntimeParams["options"]}
	return strings.Join(strings.Fields(strings.Join(append(parts, s.Ignored...), " ")), " ")
}

func TestSourcesAsPeoplePasteThem(t *testing.T) {
	home(t)
	const url, at = "postgres://u:p@db/app", "u:p@db:5432 "
	for text, want := range map[string]string{
		// Heroku, Rails, Django, SQLAlchemy, Symfony, Prisma, Supabase, Neon, Cloud SQL, Node and JDBC
		"postgres://u:p@db:5433/app": "u:p@db:5433 app.public prefer",
		url + "?pool=5&timeout=5000&encoding=unicode&schema_search_path=Shop,ext":                                at + "app.shop prefer",
		"postgis://u:p%40%2F@db/app?conn_max_age=600":                                                            "u:p@/@db:5432 app.public prefer",
		"postgres://u:p@%2Frun%2Fpg/app":                                                                         "u:p@/run/pg:5432 app.public plain",
		"postgresql+psycopg2://u:p@db/app?options=-csearch_path%3Dshop":                                          at + "app.shop prefer",
		"postgresql+asyncpg://u:p@db/app?ssl=require":                                                            at + "app.public require",
		"pdo_pgsql://u:p@db/app?serverVersion=16&charset=utf8":                                                   at + "app.public prefer",
		url + "?schema=Shop&connection_limit=1&pool_timeout=2&pgbouncer=true":                                    at + "app.Shop prefer",
		url + "?sslmode=require&sslaccept=strict":                                                                at + "app.public verify",
		"postgresql://u:p@localhost/app?host=/cloudsql/project:region:db":                                        "u:p@/cloudsql/project:region:db:5432 app.public plain",
		"postgres://u.ref:p@db:6543/app?sslmode=require&supa=base-pooler.x":                                      "u.ref:p@db:6543 app.public require",
		url + "?sslmode=require&channel_binding=require&options=endpoint%3Dep-1":                                 at + "app.public require endpoint=ep-1",
		url + "?sslmode=no-verify":                                                                               at + "app.public require",
		"jdbc:postgresql://db/app?user=u&password=p&ssl=true&currentSchema=shop":                                 at + "app.shop verify",
		"jdbc:postgresql://db/app?user=u&password=p&ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory": at + "app.public require",

		"postgres://u:p@a:1,[::1]:2,b/app?target_session_attrs=any":   "u:p@a:1,u:p@::1:2,u:p@b:5432 app.public prefer",
		"postgresql://u:p@/app?host=a:1&host=b:2":                     "u:p@a:1,u:p@b:2 app.public prefer",
		"host=a,b port=1,2 dbname=app user=u password=p":              "u:p@a:1,u:p@b:2 app.public prefer",
		`host = db dbname=app user=u password='it\'s x://y'`:          "u:it's x://y@db:5432 app.public prefer",
		`host=db dbname=app user=u options='-c search_path="My\\ S"'`: "u:@db:5432 app.My S prefer",
		"POSTGRES://u:a@b+c@db/app?SSLMode=Disable":                   "u:a@b+c@db:5432 app.public plain",
		"postgres://a%3Ab:@db/app":                                    "a:b:@db:5432 app.public prefer",
		"postgres://u@db/app?password=a+b":                            "u:a+b@db:5432 app.public prefer",
		url + "?options=-c+work_mem%3D1+--search_path%3Dshop&tea=2":   at + "app.shop prefer tea work_mem",
	} {
		if runtime.GOOS == "windows" && strings.Contains(want, ":p@/") {
			continue // it has no such sockets
		}
		if got := summary(t, text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

// The driver's own parser refuses each of these, or takes it to mean something else.
func TestSourcesThatTheDriverWouldMisread(t *testing.T) {
	home(t)
	const url, pairs = "postgres://u:p@db/app", "dbname=app user=u password=p "
	const at = "u:p@db:5432 app.public "
	for text, want := range map[string]string{
		"postgres://u@srv:a@b@db/app":                  "u@srv:a@b@db:5432 app.public prefer",
		"postgres://u:a b@db/app":                      "u:a b@db:5432 app.public prefer",
		"jdbc:postgresql://db/app?user=u&password=a+b": "u:a b@db:5432 app.public prefer",
		"postgres://u@db/app?password=a=b":             "u:a=b@db:5432 app.public prefer",
		url + "?options=endpoint=ep-1":                 at + "prefer endpoint=ep-1",
		url + "?sslmode=verify-full&ssl=true":          at + "verify",
		url + "?pgbouncer&&connect_timeout=2.5":        at + "prefer",
		url + "?sslcertmode=":                          at + "prefer",
		pairs + "host=db sslmode=REQUIRE":              at + "require",
		pairs + "sslmode=\nhost=db":                    at + "prefer",
		pairs + "host='a:1, [::1]:2'":                  "u:p@a:1,u:p@::1:2 app.public prefer",
	} {
		if got := summary(t, text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestServersIsAStoredFormat(t *testing.T) {
	home(t)
	for text, want := range map[string]string{
		"postgres://DB:05433/app":        "DB:5433",
		"postgres://b,[::1]:2,a:1,b/app": "[::1]:2,a:1,b:5432,b:5432",
		"host=b,a port=1 dbname=app":     "a:1,b:1",
		"host=/p:r:db dbname=app":        "[/p:r:db]:5432",
		"dbname=app":                     "/var/run/postgresql:5432",
	} {
		if s, err := Parse(text); s.Servers != want {
			t.Errorf("%s gives %q and %v, want %q", text, s.Servers, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	home(t)
	const url = "postgres://u:s3cret@db/app"
	for text, want := range map[string]string{
		"postgres://u:s3cret@db":                          "names no database",
		"host=db user=u password=s3cret":                  "names no database",
		"postgres://u%3As3cret@db/app":                    "encoded",
		"postgres://u%253as3cret@db/app":                  "encoded",
		"postgres://u%3As3cret%40db/app":                  "a host or a port",
		url + "?ca=":                                      "ca is empty",
		url + "?ca=a&sslrootcert=b":                       "two CAs",
		url + "?rejectUnauthorized=true":                  "check of the server",
		"postgres://u:s3cret@/app":                        "names no host",
		"mysql://u:s3cret@db/app?a=b":                     "unknown scheme",
		"u:s3cret@db/app":                                 "no known form",
		"host=db dbname=app password='s3cret":             "no known form",
		"host=db dbname=app user=u;password=s3cret":       "no known form",
		"Host=db;Database=app;Password=s3cret":            "a host or a port",
		"postgres://u:s3cret/x@db/app":                    "cannot be read",
		"postgres://u:s3cret#x@db/app":                    "cannot be read",
		"postgres://u:s3cret?x=@db/app":                   `"@" follows`,
		"postgres://u:s3cret@db,,b/app":                   "a host or a port",
		"postgres://u:s3cret@db:99999/app":                "a host or a port",
		"dbname=" + url:                                   "no known form",
		"host=db dbname=app sslrootcert= password=s3cret": "has no value",
		"host=a dbname=app host=b":                        "host twice",
		"host=a,b,c port=1,2 dbname=app":                  "differ in length",
		url + ";sslmode=require":                          "wrong separator",
		url + "?host=other":                               "both before and after",
		url + "?dbname=other":                             "two databases",
		url + "?schema=a&options=-csearch_path%3Db":       "two schemas",
		url + "?search_path=%22$user%22,public":           "same for every user",
		url + "?schema=pg_temp":                           "a system's",
		url + "?defaultSchema=shop":                       `"defaultSchema"`,
		url + "?service=other":                            `"service"`,
		url + "?hostaddr=127.0.0.1":                       `"hostaddr"`,
		url + "?options=-c%20role%3Dadmin":                `"role"`,
		url + "?options=-B%20100":                         "options cannot be read",
		url + "?gssencmode=require":                       `"gssencmode"`,
		url + "?sslcrl=list.pem":                          `"sslcrl"`,
		url + "?sslmode=verify":                           "sslmode is unknown",
		url + "?sslmode=verify-ca&sslrootcert=no-file":    "no-file",
		url + "?channel_binding=maybe":                    "a value is unknown",
		`DATABASE_URL="` + url + `"`:                      "more than the URL",
		`'` + url + `'`:                                   "more than the URL",
		url + " # staging":                                "more than the URL",
		"env:RUNLOCK_UNSET":                               "unset or empty",
		url + "?lease=1s":                                 "too short",
		"./no-file":                                       "check its path",
	} {
		if got := summary(t, text); !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	const want = "u:p@db:5432 app.public prefer"
	dir := home(t)
	for _, content := range []string{
		"postgres://u:p@db/app\n",
		"\ufeff# the lock's server\r\n\r\npostgres://u:p@db/app \r\n",
		"Host=db\rdbname = app\r# a comment\rsslmode=\ruser=u password=p",
		"\xff\xfe" + strings.Join(strings.Split("postgres://u:p@db/app\r\n", ""), "\x00") + "\x00",
	} {
		t.Setenv("LOCK_DB", write(t, filepath.Join(dir, "db"), content)+"\n")
		for _, source := range []string{"env:LOCK_DB", "~/db"} {
			if got := summary(t, source); got != want {
				t.Errorf("%q gives %s", content, got)
			}
		}
	}
}

func TestFileOfAnotherKindIsNamed(t *testing.T) {
	path := home(t) + "/file"
	for content, want := range map[string]string{
		"":            "it is empty",
		"# later\r\n": "it is empty",
		"DATABASE_URL=postgres://u:s3cret@db/app\n":                 "such as .env",
		"DEBUG=1\nexport DATABASE_URL=\"postgres://u:s3cret@db/a\"": "such as .env",
		"PGHOST=db\nPGPASSWORD=s3cret\n":                            "such as .env",
		"\ufeff# locks\r\n[locks]\r\nhost=db\r\npassword=s3cret":    "service file",
		"db:5432:app:u:s3cret\n":                                    "password file",
		"s3cret\n":                                                  "no known form; write only postgres://",
	} {
		got := summary(t, write(t, path, content))
		if !strings.Contains(got, want) || strings.Contains(got, "s3cret") || strings.Contains(got, "path of a file") {
			t.Errorf("%q gives %s, want %s", content, got, want)
		}
	}
}

func TestVariablesThatAskForACheckAreFollowedOrRefused(t *testing.T) {
	home(t)
	const url = "postgres://u:p@db/app"
	t.Setenv("PGREQUIREAUTH", "scram-sha-256")
	t.Setenv("PGCHANNELBINDING", "require")
	t.Setenv("PGREQUIRESSL", "1")
	t.Setenv("PGGSSENCMODE", "disable")
	s, err := Parse(url)
	if err != nil {
		t.Fatal(err)
	}
	if h := s.Hosts[0]; h.RequireAuth != "scram-sha-256" || h.ChannelBinding != "require" || tlsOf(h) != "require" {
		t.Errorf("got %q, %q and %s", h.RequireAuth, h.ChannelBinding, tlsOf(h))
	}
	for name, value := range map[string]string{"PGSSLCRL": "list.pem", "PGSSLCRLDIR": "lists", "PGGSSENCMODE": "require"} {
		t.Setenv(name, value)
		if got := summary(t, url); !strings.Contains(got, name+" asks") {
			t.Errorf("%s gives %s", name, got)
		}
		t.Setenv(name, "")
	}
}

func TestOnlyThePasswordAndTLSComeFromVariables(t *testing.T) {
	dir := home(t)
	for _, variable := range []string{"PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE", "PGOPTIONS", "PGTARGETSESSIONATTRS"} {
		t.Setenv(variable, "1")
	}
	expect := func(text, want string) {
		t.Helper()
		if got := summary(t, text); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
	t.Setenv("PGPASSFILE", write(t, dir+"/pass", "b:5432:app:u:filed\n"))
	expect("postgres://u@a,b/app", "u:@a:5432,u:filed@b:5432 app.public prefer")
	t.Setenv("PGPASSWORD", "set")
	t.Setenv("PGSSLMODE", "require")
	expect("postgres://u@db/app", "u:set@db:5432 app.public require")
	expect("postgres://u:own@db/app", "u:own@")
	expect("dbname=app user=u", "does not read PGHOST")
	if os.Getenv("PGSERVICE") != "1" {
		t.Error("the job would lack a variable")
	}
	t.Setenv("PGHOST", "")
	expect("dbname=app user=u", "u:@/var/run/postgresql:5432 app.public")
}

// Whatever is wrong with a source, its password is in no message.
func TestMistypedSourcesKeepThePasswordSecret(t *testing.T) {
	home(t)
	random := rand.New(rand.NewPCG(1, 1))
	forms := []string{"postgres://u:%s@db:1/app?a=b", "postgres://db/app?user=u&password=%s", "host=db dbname=app password=%s user=u"}
	const marks = `/?#@:&=;%,'" \`
	for range 600 {
		password := "sec" + string(marks[random.IntN(len(marks))]) + "ret" + string(marks[random.IntN(len(marks))])
		text := fmt.Sprintf(forms[random.IntN(len(forms))], password)
		s, err := Parse(text)
		shown := fmt.Sprint(err, s.Servers, s.User, s.Database, s.Schema, s.Ignored)
		if slices.ContainsFunc([]string{"sec", "ret"}, func(part string) bool { return strings.Contains(shown, part) }) {
			t.Errorf("%s shows %s", text, shown)
		}
	}
}

func TestOnlyTheAccountOfTheSameDatabaseIsReadAgain(t *testing.T) {
	path := write(t, home(t)+"/source", "postgres://u.one:first@db/app")
	s, err := Parse(path)
	if err != nil {
		t.Fatal(err)
	}
	first := Account{"u.one", "first"}
	for text, want := range map[string]Account{
		"postgres://v.one:next@db/app":                     {"v.one", "next"},
		"postgres://u.two:next@db/app":                     first,
		"postgres://u.one:next@db/other":                   first,
		"postgres://u.one:next@db:5433/app":                first,
		"postgres://u.one:next@db/app?options=endpoint=b":  first,
		"host=db dbname=app user=u;pw=next.one password=x": first,
	} {
		write(t, path, text)
		if got := s.Reread()[0]; got != want {
			t.Errorf("%s gives %v, want %v", text, got, want)
		}
	}
}
