package cmd_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

func commandLine(p *bed.Process) []string {
	return strings.Split(strings.TrimSuffix(bed.Read(fmt.Sprint("/proc/", p.PID(), "/cmdline")), "\x00"), "\x00")[1:]
}

// blanked returns args as ps is to show them.
func blanked(args []string, passwords ...string) []string {
	line := strings.Join(args, "\x00")
	for _, password := range passwords {
		line = strings.ReplaceAll(line, password, strings.Repeat("x", len(password)))
	}
	return strings.Split(line, "\x00")
}

func TestPasswordsAreBlankedWhileTheJobRuns(t *testing.T) {
	t.Parallel()
	account, role := bed.SharedServer(t).Account(t, ""), bed.SharedPostgres(t).Role(t)
	db := account.StateDB(t)
	host, port, _ := net.SplitHostPort(role.Addr)
	pairs := fmt.Sprintf("host=%s port=%s dbname=postgres user=%s schema=%[3]s ", host, port, role.User)
	const quoted = `'a \' b'`
	for _, flags := range [][]string{
		{"--state-db", db, "--mysql", account.URL()},
		{"--state-db", db, "--mysql=" + account.URL()},
		{"--state-db", db, "--mysql", account.User + ":" + bed.Password + "@tcp(" + account.Addr + ")/"},
		{"--state-db", db, "--mysql", "jdbc:mysql://" + account.Addr + "?Password=" + bed.Password + "&user=" + account.User},
		{"--postgres", role.URL() + "&ssl_password=" + bed.Password},
		{"--postgres=" + pairs + "password = " + bed.Password + " sslpassword=" + quoted},
	} {
		job := bed.NewJob(t, bed.Simple)
		jobArgs := append(job.After(), "--mysql", "mysql://job:own@db")
		args := slices.Concat([]string{"-n", bed.Unique("job")}, flags, jobArgs)
		holder := job.AwaitStart(bed.Start(t, args...))
		if got, want := commandLine(holder), blanked(args, bed.Password, quoted); !slices.Equal(got, want) {
			t.Errorf("ps shows %q, want %q", got, want)
		}
		job.Release()
		holder.Wait().Silent(0)
	}
}

func TestPasswordsAreBlankedInEveryCommand(t *testing.T) {
	t.Parallel()
	const password = "p@ss:w^rd"
	for _, line := range []string{
		"status --check job --mysql mysql://u:PW@ADDR/db?user=u",
		"status --json --postgres postgres://u@ADDR/db?password=PW",
		"stop job --state-db db --mysql u:PW@tcp(ADDR)/",
		"--pause 1h job --postgres=postgres://u:PW@ADDR/db",
		"--label --mysql --mysql env:DB true mysql://job:own@db",
	} {
		silent := bed.NewRelay(t, bed.SharedPostgres(t).Addr)
		silent.Cut()
		args := strings.Fields(strings.NewReplacer("PW", password, "ADDR", silent.Addr).Replace(line))
		cmd := bed.Command(append([]string{bed.Binary(t)}, args...)...)
		cmd.Env = append(cmd.Env, "DB=mysql://u@"+silent.Addr)
		p := bed.Launch(t, cmd)
		bed.Await(t, "a connection", func() bool { return silent.Connections() > 0 })
		if got, want := commandLine(p), blanked(args, password); !slices.Equal(got, want) {
			t.Errorf("ps shows %q, want %q", got, want)
		}
	}
}

func TestJobGetsItsOwnCopyOfTheSource(t *testing.T) {
	t.Parallel()
	url := bed.SharedPostgres(t).Role(t).URL()
	bed.Run(t, "--postgres", url, "echo", "--postgres", url).Printed("--postgres " + url + "\n")
}

func TestEncodedColonKeepsThePasswordOutOfTheLog(t *testing.T) {
	t.Parallel()
	log := bed.Dir(t) + "/log"
	url := strings.Replace(bed.SharedPostgres(t).Role(t).URL(), ":"+bed.Password, "%3A"+bed.Password, 1)
	bed.Run(t, "--log", log, "--postgres", url, "true").Complained(125, "encoded").Hides(bed.Password)
	if text := bed.Read(log); text == "" || strings.Contains(text, bed.Password) {
		t.Errorf("the log has %q", text)
	}
}
