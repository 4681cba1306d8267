//go:build linux

package flockline_test

import (
	"os"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

func TestMain(m *testing.M) { bed.Main(m) }

// inDir runs a shell line in dir, where runlock is in PATH and keeps its default locks.
func inDir(t *testing.T, dir, line string) bed.Result {
	t.Helper()
	cmd := bed.Command("bash", "-c", line)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "PATH="+strings.TrimSuffix(bed.Binary(t), "/runlock")+":/usr/bin:/bin", "RUNLOCK_DIR="+dir+"/locks")
	return bed.Launch(t, cmd).Wait()
}

func TestFlocksSpellingIsToldTheRightLine(t *testing.T) {
	t.Parallel()
	const try, wait = "runlock -n FILE -E 1 ", "runlock -n FILE -w forever "
	for typed, want := range map[string]string{
		"-xn FILE echo ran":                            try + "echo ran",
		"-nx FILE echo ran":                            try + "echo ran",
		"-en FILE echo ran":                            try + "echo ran",
		"-n -x FILE echo ran":                          try + "echo ran",
		"-x -n -- FILE echo ran":                       try + "echo ran",
		"--nonblock FILE echo ran":                     try + "echo ran",
		"--nb --exclusive FILE /bin/echo ran":          try + "/bin/echo ran",
		"-no FILE -c 'echo ran & wait'":                try + "-c 'echo ran & wait'",
		"-xn FILE -c 'echo ran &'":                     try + "--hold-for-children -c 'echo ran &'",
		"-n -E 0 FILE echo ran":                        "runlock -n FILE -E 0 echo ran",
		"-w 60 FILE echo ran":                          "runlock -n FILE -w 60 -E 1 echo ran",
		"--timeout=0.5 FILE echo ran":                  "runlock -n FILE -w 0.5 -E 1 echo ran",
		"-nw 5 FILE echo ran":                          try + "echo ran",
		"FILE echo ran":                                wait + "echo ran",
		"-o FILE echo ran":                             wait + "echo ran",
		"--exclusive FILE echo ran":                    wait + "echo ran",
		`FILE -c "true 2>&1 && echo 'ran'"`:            wait + `-c 'true 2>&1 && echo '\''ran'\'''`,
		`FILE sh -c $'echo ran\n# it\'s \e[2J' '' '*'`: wait + `sh -c $'echo ran\n# it\'s \x1b[2J' '' '*'`,
	} {
		for _, file := range []string{"job.lock", "job", "executable.lock", "executable"} {
			dir := bed.Dir(t)
			path := dir + "/" + file
			if strings.HasPrefix(file, "executable") {
				bed.Must(t, os.WriteFile(path, nil, 0o755))
			}
			refusal := inDir(t, dir, "runlock "+strings.Replace(typed, "FILE", path, 1))
			_, line, _ := strings.Cut(refusal.Complained(max(125, refusal.Status), "looks like flock(1)'s").Stderr, "; write: ")
			if want := strings.Replace(want, "FILE", path, 1) + "\n"; line != want {
				t.Fatalf("%s on %s: got %q, want %q", typed, file, line, want)
			}
			inDir(t, dir, line).Printed("ran\n")
		}
	}
}

func TestWhatFlockHasAndRunlockHasNot(t *testing.T) {
	t.Parallel()
	for _, typed := range []string{"7", "-n 9", "-x 200", "-w 10 200", "-u 9"} {
		refusal := inDir(t, bed.Dir(t), "runlock "+typed)
		refusal.Complained(max(125, refusal.Status), "looks like flock(1)'s", "no such thing")
	}
}

func TestOtherLinesAreNotTakenForFlocks(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	bed.Write(t, dir+"/unmarked.sh", "#!/bin/sh\n")
	bed.Must(t, os.WriteFile(dir+"/stub", nil, 0o755))
	bed.Must(t, os.WriteFile(dir+"/check.lock", []byte("#!/bin/sh\necho ran\n"), 0o755))
	for _, typed := range []string{"./unmarked.sh install", "/usr/bin/gti diff", "-n ./job.lock ./typo true", "-w 5 typo --full", "-x echo ran"} {
		refusal := inDir(t, dir, "runlock "+typed)
		refusal.Complained(max(125, refusal.Status)).Hides("flock")
	}
	inDir(t, dir, "runlock ./stub && runlock ./stub --full && runlock ./check.lock true").Printed("ran\n")
}

func TestScriptThatIsItsOwnLockFileGetsAWarning(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	bed.Must(t, os.WriteFile(dir+"/job.sh", []byte("#!/bin/sh\nexit 3\n"), 0o755))
	inDir(t, dir, "runlock -w 5 ./job.sh ./job.sh").Complained(3, "write: runlock -n ./job.sh -w 5 -E 1 ./job.sh")
}

func TestNameThatIsALockFileHereGetsAWarning(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	for _, name := range []string{"sync.lockfile", "sync.lck", "sync.PID"} {
		inDir(t, dir, "runlock -n "+name+" true").Silent(0)
		bed.Write(t, dir+"/"+name, "")
		inDir(t, dir, "runlock -n "+name+" -c 'exit 3'").Complained(3, "write -n ./"+name)
		inDir(t, dir, "runlock -q -n "+name+" true && runlock -n ./"+name+" true && runlock --shared-dir . -n "+name+" true").Silent(0)
	}
	bed.Write(t, dir+"/backup", "")
	inDir(t, dir, "runlock -n backup true").Silent(0)
}

func TestSharedLockIsTranslated(t *testing.T) {
	t.Parallel()
	for typed, advice := range map[string]string{
		"-s /tmp/x echo ran":       "runlock -n /tmp/x -s -w forever echo ran",
		"-ns /tmp/x.lock echo ran": "runlock -n /tmp/x.lock -s -E 1 echo ran",
	} {
		refusal := inDir(t, bed.Dir(t), "runlock "+typed)
		refusal.Complained(max(125, refusal.Status), advice)
	}
}
