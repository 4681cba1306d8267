//go:build linux

package guard_test

import (
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

// A typeChecker tells in milliseconds whether a changed file of guard would still compile.
type typeChecker struct {
	files  *token.FileSet
	config types.Config
}

func newTypeChecker(t *testing.T) *typeChecker {
	list := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", ".")
	out, err := list.Output()
	bed.Must(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		name, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[name] = path
	}
	open := func(name string) (io.ReadCloser, error) { return os.Open(exports[name]) }
	files := token.NewFileSet()
	return &typeChecker{files, types.Config{Importer: importer.ForCompiler(files, "gc", open)}}
}

// check takes text in place of the file at path.
func (c *typeChecker) check(path, text string) error {
	dir := filepath.Dir(path)
	pkg, err := build.ImportDir(dir, 0)
	if err != nil {
		return err
	}
	var parsed []*ast.File
	for _, name := range pkg.GoFiles {
		source := text
		if name != filepath.Base(path) {
			source = bed.Read(filepath.Join(dir, name))
		}
		file, err := parser.ParseFile(c.files, name, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		parsed = append(parsed, file)
	}
	_, err = c.config.Check(pkg.Name, c.files, parsed, nil)
	return err
}
