//go:build linux

package packaging

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

// anchors returns the names by which a link can point to the headings of a page.
func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)`).FindAllStringSubmatch(page, -1) {
		name := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

// An operator has only what is installed: the pages and the examples.
func TestLinksLeadToWhatTheReaderHas(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages found: %v", err)
	}
	for _, page := range append(pages, "../README.md", "../CHANGELOG.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatch(bed.Read(page), -1) {
			file, anchor, hasAnchor := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			isInstalled := strings.HasSuffix(target, ".md") || strings.Contains(target, "/examples/")
			switch {
			case !bed.Exists(target):
				t.Errorf("%s links to %s, which is missing", page, link[1])
			case hasAnchor && !slices.Contains(anchors(bed.Read(target)), anchor):
				t.Errorf("%s links to %s, which has no such heading", page, link[1])
			case !isInstalled && filepath.Base(page) != "development.md":
				t.Errorf("%s links to the source, at %s", page, link[1])
			}
		}
	}
}

func TestManualFitsAnEvening(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../docs/*.md")
	bed.Must(t, err)
	words := 0
	for _, page := range append(pages, "../README.md", "../man/runlock.1") {
		if !slices.Contains([]string{"development.md", "formats.md", "speed.md"}, filepath.Base(page)) {
			words += len(strings.Fields(bed.Read(page)))
		}
	}
	if words > 16000 {
		t.Errorf("the README, the manual and the pages for operators have %d words; say less, or say it once", words)
	}
}
