package sim

import (
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A sentence that leaves the manual takes its exemption with it.
func TestQuotationsAreInTheManual(t *testing.T) {
	var manual string
	for _, page := range []string{"guarantees.md", "rare-cases.md", "monitoring.md", "recipes.md", "../man/runlock.1"} {
		manual += readPage(t, page)
	}
	files, err := filepath.Glob("promise_*.go")
	if err != nil || len(files) == 0 {
		t.Fatalf("no promises found: %v", err)
	}
	for _, file := range files {
		for _, quotation := range quotationsIn(t, file) {
			if !strings.Contains(manual, quotation) {
				t.Errorf("%s quotes %q, which the manual does not say", file, quotation)
			}
		}
	}
}

func quotationsIn(t *testing.T, file string) (quotations []string) {
	t.Helper()
	source, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	quoted := regexp.MustCompile(`"([^"]+)"`)
	for _, comment := range source.Comments {
		_, text, _ := strings.Cut(oneLine(comment.Text()), "Manual:")
		for _, match := range quoted.FindAllStringSubmatch(text, -1) {
			quotations = append(quotations, match[1])
		}
	}
	if len(quotations) == 0 {
		t.Errorf("%s quotes nothing", file)
	}
	return quotations
}

func readPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return oneLine(string(text))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
