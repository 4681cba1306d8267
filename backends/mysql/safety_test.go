package mysql

import (
	"errors"
	"testing"
)

// Read-only servers and Galera are also tested for real. These are the kinds that no test starts.
func TestUnsafeServersAreKnownByTheirVariables(t *testing.T) {
	for _, c := range []struct {
		variables map[string]string
		want      error
	}{
		{map[string]string{"read_only": "OFF", "innodb_read_only": "OFF", "wsrep_on": "OFF"}, nil},
		{map[string]string{"read_only": "NO_LOCK"}, unsafeServer("read-only")},
		{map[string]string{"read_only": "OFF", "innodb_read_only": "ON"}, unsafeServer("read-only")},
		{map[string]string{"pxc_strict_mode": "PERMISSIVE"}, unsafeServer("a Galera node")},
		{map[string]string{"group_replication_group_name": "g", "group_replication_single_primary_mode": "ON"}, nil},
		{map[string]string{"group_replication_group_name": "", "group_replication_single_primary_mode": "OFF"}, nil},
		{map[string]string{"group_replication_group_name": "g", "group_replication_single_primary_mode": "OFF"}, unsafeServer("in a multi-primary group")},
	} {
		if got := checkSafety(c.variables); !errors.Is(got, c.want) {
			t.Errorf("%v: got %v, want %v", c.variables, got, c.want)
		}
	}
}
