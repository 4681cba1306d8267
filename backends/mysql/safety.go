package mysql

import (
	"context"
	"strings"
)

// SHOW, unlike SELECT @@name, does not fail on a variable that this server lacks.
const showVariables = "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'read_only', 'innodb_read_only', " +
	"'wsrep_on', 'pxc_strict_mode', 'group_replication_group_name', 'group_replication_single_primary_mode')"

// An unsafeServer says what kind of server hands out locks that its neighbours do not see.
type unsafeServer string

func (u unsafeServer) Error() string {
	return "it is " + string(u) + ", so other hosts may not see its locks; " +
		"use a single writable server, or --allow-unsafe-server if every host uses this one"
}

// vet learns what kind of server the session is on, and refuses an unsafe one.
func (b *backend) vet(ctx context.Context, s *session) error {
	rows, err := s.conn.QueryContext(ctx, showVariables)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	variables := map[string]string{}
	for rows.Next() {
		var name, value string
		if err := rows.Scan(&name, &value); err != nil {
			return err
		}
		variables[name] = value
	}
	s.mariaDB = strings.Contains(variables["version"], "MariaDB")
	if err := rows.Err(); err != nil || b.AllowUnsafe {
		return err
	}
	return checkSafety(variables)
}

func checkSafety(variables map[string]string) error {
	// Newer MariaDB has several values of read_only besides ON.
	on := func(name string) bool {
		return variables[name] != "" && variables[name] != "OFF" && variables[name] != "0"
	}
	switch {
	case on("wsrep_on") || variables["pxc_strict_mode"] != "":
		return unsafeServer("a Galera node")
	case variables["group_replication_group_name"] != "" && !on("group_replication_single_primary_mode"):
		return unsafeServer("in a multi-primary group")
	case on("read_only") || on("innodb_read_only"):
		return unsafeServer("read-only")
	}
	return nil
}
