//go:build linux

package mysql_test

import (
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

func TestIgnoredParametersAreNamedOnlyWhenVerbose(t *testing.T) {
	c := onSharedServer(t)
	c = c.via("mysql://" + c.User + ":" + bed.Password + "@localhost/?socket=" + c.Socket + "&charset=utf8&colour=mauve")
	c.run("echo", "ran").Printed("ran\n")
	said := c.run("-v", "true").Exited(0).Stderr
	if strings.Count(said, `"colour"`) != 1 || strings.Contains(said, "mauve") || strings.Contains(said, "charset") {
		t.Errorf("want only the unknown parameter's name, once; got %q", said)
	}
}

func TestSourceThatFailsGetsOneLine(t *testing.T) {
	c := onSharedServer(t)
	for source, cause := range map[string]string{
		c.URL() + "/db&ssl-mode=REQUIRED":        "--mysql URL",
		"mysql://" + c.User + ":wrong@" + c.Addr: "Access denied",
	} {
		c.via(source).run("-v", "true").Complained(125, cause).Hides(bed.Password)
	}
}
