package guardtest

import (
	"testing"
	"testing/synctest"
)

// Run runs a subtest in virtual time, which begins at midnight UTC.
func Run(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}
