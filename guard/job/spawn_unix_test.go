//go:build unix

package job

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

func writeProgram(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

func TestAnExecutableFileWinsOverAnEarlierOneThatIsNot(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	writeProgram(t, first+"/backup", "#!/bin/sh\n", 0o600)
	writeProgram(t, second+"/backup", "#!/bin/sh\n", 0o700)
	t.Setenv("PATH", first+":"+second)
	if path, err := lookPath("backup"); path != second+"/backup" {
		t.Errorf("found %q, %v", path, err)
	}
}

func TestFindSaysWhyAProgramCannotRun(t *testing.T) {
	dir := t.TempDir()
	writeProgram(t, dir+"/good", "#!/bin/sh\n", 0o700)
	writeProgram(t, dir+"/plain", "#!/bin/sh\n", 0o600)
	writeProgram(t, dir+"/crlf", "#!/bin/sh\r\n", 0o700)
	t.Setenv("PATH", dir)
	if err := Find("good"); err != nil {
		t.Errorf("a good script gives %v", err)
	}
	for _, c := range []struct {
		program, cause string
		missing        bool
	}{
		{"absent", "not found in PATH", true},
		{dir + "/absent", "no such file", true},
		{dir, "is a directory", false},
		{"plain", "permission denied", false},
		{"crlf", "Windows line ends", false},
	} {
		err := Find(c.program)
		refusal, ok := errors.AsType[*StartError](err)
		if !ok || refusal.Missing != c.missing || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s gives %#v, want %q with Missing %t", c.program, err, c.cause, c.missing)
		}
	}
}

func TestAnAddedVariableReplacesOnlyItsNamesake(t *testing.T) {
	t.Setenv("RUNLOCK_SLOT", "1")
	t.Setenv("RUNLOCK_SLOTS", "4")
	env := Spec{Env: []string{"RUNLOCK_SLOT=2"}}.environment()
	for variable, want := range map[string]bool{"RUNLOCK_SLOT=1": false, "RUNLOCK_SLOT=2": true, "RUNLOCK_SLOTS=4": true} {
		if got := slices.Contains(env, variable); got != want {
			t.Errorf("the job has %s: %t, want %t", variable, got, want)
		}
	}
}
