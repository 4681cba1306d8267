package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// testRigs are the directories that only tests and other rigs may import.
var testRigs = []string{"internal/test"}

func within(pkg string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(pkg+"/", dir+"/") })
}

// brokenRule returns why one package of the product must not import another, or nothing.
func brokenRule(from, to string) string {
	switch {
	case within(to, testRigs...):
		return "the product imports no test rig"
	case within(from, "backends") && within(to, "guard", "cmd"):
		return "a backend knows only the contract"
	case within(from, "guard") && strings.HasPrefix(to, "backends/"):
		return "guard knows no particular backend"
	case within(from, "guard") && within(to, "cmd"):
		return "guard leaves all wording to cmd"
	case strings.HasPrefix(from, "cmd/") && within(to, "cmd") && to != "cmd/text":
		return "the parts of cmd share only cmd/text"
	case strings.HasPrefix(from, "cmd/") && strings.HasPrefix(to, "backends/"):
		return "only cmd itself chooses a backend"
	case within(from, "internal") && !within(to, "internal"):
		return "guard and the backends share internal, so it imports neither"
	}
	return ""
}

// The test reads the files themselves, so that it covers those of every system and build tag.
func TestImportsRunOneWay(t *testing.T) {
	checked := 0
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		ignored := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata" || within(name, testRigs...)
		if entry.IsDir() && ignored {
			return fs.SkipDir
		}
		if ignored || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			to, own := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "runlock/")
			if !own {
				continue
			}
			checked++
			if rule := brokenRule(path.Dir(name), to); rule != "" {
				t.Errorf("%s imports %s, but %s", name, to, rule)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
