//go:build linux

package packaging

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

// installed runs a script in namespaces where runlock is in /usr/local/bin, and nothing else is.
func installed(t *testing.T, script string) bed.Result {
	t.Helper()
	bed.NeedNamespaces(t)
	const prelude = `set -e; umask 022; mount -t tmpfs -o mode=755 tmpfs /usr/local/bin; cp "$0" /usr/local/bin; `
	return bed.Launch(t, bed.Command("unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-c", prelude+script, bed.StaticBinary(t))).Wait()
}

func TestUnitsPassVerify(t *testing.T) {
	t.Parallel()
	installed(t, bed.Tool(t, "systemd-analyze", "systemd")+` verify --recursive-errors=no examples/*.service examples/*.timer`).Silent(0)
}

// This takes until the next full minute.
func TestCronRunsTheExample(t *testing.T) {
	t.Parallel()
	installed(t, `for dir in /etc/cron.d /var/spool/cron /run; do mount -t tmpfs -o mode=755 tmpfs $dir; done
		mount -t tmpfs tmpfs /var/tmp; : >/run/empty; mount --bind /run/empty /etc/crontab
		install -m 644 examples/runlock.cron /etc/cron.d/example
		mkdir /var/spool/cron/crontabs; mkfifo -m 666 /run/result
		printf '#!/bin/sh\n%s\n' 'echo $(id -un) $(cat /var/tmp/*/queue.lock) $PPID $(runlock -q -n queue echo twice) >/run/result' >/usr/local/bin/process-queue
		chmod +x /usr/local/bin/process-queue
		`+bed.Tool(t, "cron", "cron")+` -f &
		read user holder parent rest </run/result
		echo $user $((holder - parent)) $rest`).Printed("www-data 0\n")
}

// exampleServer sets up a server as the manual says, and puts examples/db.cnf for it in dir.
func exampleServer(t *testing.T, dir string) *bed.Server {
	server := newMySQL(t)
	bed.Write(t, dir+"/db.cnf", forServer(bed.Read("examples/db.cnf"), server.Addr))
	return server
}

// sandbox returns a directory that stands in for the system's, and what points an example there.
func sandbox(t *testing.T) (dir string, paths *strings.Replacer) {
	dir = bed.Dir(t)
	exampleServer(t, dir)
	bed.Must(t, os.Symlink(bed.Binary(t), dir+"/runlock"))
	for _, job := range []string{"backup", "report"} {
		bed.Must(t, os.Symlink("/bin/pwd", dir+"/"+job))
	}
	return dir, strings.NewReplacer("/usr/local/bin", dir, "/etc/runlock", dir, "${STATE_DIRECTORY}", dir, "${CREDENTIALS_DIRECTORY}", dir,
		"--log syslog", "--log "+dir+"/log")
}

func shellIn(t *testing.T, dir, script string) bed.Result {
	t.Helper()
	return launchIn(t, dir, script).Wait()
}

func launchIn(t *testing.T, dir, script string) *bed.Process {
	t.Helper()
	cmd := bed.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "PATH="+dir+":/usr/bin:/bin", "RUNLOCK_DIR="+dir)
	return bed.Launch(t, cmd)
}

// runsEachLine requires that each match of a pattern is a command line that runs its job.
func runsEachLine(t *testing.T, pattern, text string, want int) {
	dir, paths := sandbox(t)
	lines := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	if len(lines) != want {
		t.Fatalf("found %q", lines)
	}
	for _, line := range lines {
		shellIn(t, dir, paths.Replace(line[1])).Printed(dir + "\n")
	}
}

func TestUnitsCommandLinesRun(t *testing.T) {
	t.Parallel()
	runsEachLine(t, `(?m)^ExecStart=(.+)`, bed.Read("examples/backup.service")+bed.Read("examples/report.service"), 2)
}

func TestReadmesCrontabLinesRun(t *testing.T) {
	t.Parallel()
	runsEachLine(t, `(?m)^(?:[\d*/]+ +){5}(/.+)`, bed.Read("../README.md"), 2)
}

// Each console block is one shell session, which must print what the README shows.
func TestReadmesSessionsRun(t *testing.T) {
	t.Parallel()
	sessions := regexp.MustCompile("(?s)```console\n(.+?)```").FindAllStringSubmatch(bed.Read("../README.md"), -1)
	if len(sessions) == 0 {
		t.Fatal("the README has no console block")
	}
	for _, session := range sessions {
		runSession(t, session[1])
	}
}

// runSession types the commands of a console block, and requires its output.
func runSession(t *testing.T, session string) {
	t.Helper()
	dir := bed.Dir(t)
	bed.Must(t, os.Symlink(bed.Binary(t), dir+"/runlock"))
	script := "exec 2>&1; export CI=true\n" // for the notices that a terminal gets
	var want string
	for line := range strings.Lines(session) {
		command, typed := strings.CutPrefix(line, "$ ")
		switch {
		case !typed:
			want += line
		case strings.HasSuffix(command, "&\n"): // a person is slower than the job is to start
			script += command + "until runlock status --json | grep -q '\"program\": \"sleep\"'; do :; done\n"
		default:
			script += command
		}
	}
	got := shellIn(t, dir, script+"wait").Stdout
	if shape(got) != shape(want) {
		t.Errorf("the session printed\n%swhere the manual has\n%s", got, want)
	}
}

// shape leaves out what differs from one run to the next.
func shape(output string) string {
	output = regexp.MustCompile(`(running|idle) +\S+ +\S+ ago`).ReplaceAllString(output, "$1")
	output = regexp.MustCompile(`success for [\d.]+s`).ReplaceAllString(output, "success")
	output = regexp.MustCompile(`due by [\d-]+ [\d:]+ \S+`).ReplaceAllString(output, "due")
	output = regexp.MustCompile(`\(pid \d+, \S+ on \S+, for \S+\)`).ReplaceAllString(output, "")
	output = regexp.MustCompile(`\S+ on \S+ started it at [^,]+`).ReplaceAllString(output, "started")
	output = regexp.MustCompile(`run by \S+@\S+`).ReplaceAllString(output, "run by")
	return strings.Join(strings.Fields(output), " ")
}
