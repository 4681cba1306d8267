package postgres

import (
	"context"
	"fmt"
	"strings"
)

// New tables stay out of the schema public. There they would be in the way of the application's migrations,
// and open to whatever it grants by default. Tables that are in public already stay in use.
const (
	ownSchema    = "runlock"
	publicSchema = "public"
)

// schemasFor returns where the tables of a source's schema may be. New ones go in the first.
func schemasFor(named string) []string {
	if named == publicSchema {
		return []string{ownSchema, publicSchema}
	}
	return []string{named}
}

const ownTables = "('runlock_lease', 'runlock_timeline', 'runlock_state', 'runlock_note')"

// findTables adds the one of the two schemas that has tables to the search path. If both have, it adds none.
//
// Others may be able to create functions in that schema. The server would prefer one whose types are a closer
// match, so a later statement must name pg_catalog wherever its types need a conversion.
const findTables = `SELECT set_config('search_path', 'pg_catalog, ' || min(relnamespace)::regnamespace || ', pg_temp', true)
FROM pg_class WHERE relname IN ` + ownTables + `
AND relnamespace IN (to_regnamespace('runlock'), to_regnamespace('public'))
HAVING min(relnamespace) = max(relnamespace)`

// A site is the schema that has the tables, or is to get them, as the account sees it.
type site struct {
	role, schema   string // behind a pooler, the role may differ from the name in the source
	exists, usable bool
	tables         int
}

// findSite is for a query that has missed a table or a right. It fails if there are two sets of tables.
func (b *backend) findSite(ctx context.Context) (site, error) {
	var statements []string
	for _, schema := range b.schemas {
		statements = append(statements, fmt.Sprintf(`SELECT current_user, oid IS NOT NULL, has_schema_privilege(oid, 'USAGE'),
(SELECT count(*) FROM pg_class WHERE relnamespace = n.oid AND relname IN %s)
FROM (SELECT) AS one LEFT JOIN pg_namespace AS n ON nspname = %s`, ownTables, textValue(schema)))
	}
	results, err := b.send(ctx, transaction{statements: statements})
	if err != nil {
		return site{}, b.explain(err)
	}
	var found site
	for i, schema := range b.schemas {
		r := results[i][0]
		s := site{schema: schema, role: r.text(), exists: r.flag(), usable: r.flag(), tables: int(r.number())}
		if s.tables > 0 && found.tables > 0 {
			return site{}, b.failure("both the schemas runlock and public have runlock's tables",
				s.moveCure())
		}
		if i == 0 || s.tables > 0 {
			found = s
		}
	}
	if found.tables > 0 && !found.usable { // the search path leaves such a schema out
		return site{}, b.failure("the account may not use the schema "+quoteName(found.schema), found.grantCure())
	}
	return found, nil
}

// makeTables makes those that are missing, unless a publication would take them in. Its subscriber would stop
// at the first row of a table that it does not have.
func (b *backend) makeTables(ctx context.Context) error {
	s, err := b.findSite(ctx)
	if err != nil || s.tables == tableCount {
		return err
	}
	statements := []string{
		"SET LOCAL search_path = pg_catalog",
		"SET LOCAL lock_timeout = 0", // the run that is first may have a slow disk
		fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", creationLock),
	}
	if !s.exists && len(b.schemas) > 1 { // a schema that the source names may be mistyped
		statements = append(statements, "CREATE SCHEMA IF NOT EXISTS "+ownSchema)
	}
	statements = append(statements, tablesIn(s.schema).create()...)
	// An error is the only way to roll back within one query.
	statements = append(statements, "SELECT 1 / (count(*) = 0)::int FROM pg_publication_tables "+
		"WHERE tablename IN "+ownTables+" AND schemaname = "+textValue(s.schema))
	_, err = b.send(ctx, transaction{heedsReadOnly: true, statements: statements})
	switch {
	case err == nil:
		return nil
	case code(err) == divisionByZero:
		return b.failure("a publication would take in runlock's tables, and that would stop its replication",
			"give runlock a database of its own")
	case !s.exists && (code(err) == unknownSchema || code(err) == insufficientPrivilege):
		return b.failure("there is no schema "+quoteName(s.schema)+", and runlock cannot create it",
			fmt.Sprintf("check the source, or run CREATE SCHEMA %s AUTHORIZATION %s", quoteName(s.schema), quoteName(s.role)))
	case code(err) == insufficientPrivilege:
		return b.failure("the account may not create runlock's tables",
			fmt.Sprintf("run GRANT USAGE, CREATE ON SCHEMA %s TO %s", quoteName(s.schema), quoteName(s.role)))
	}
	return b.explain(err)
}

// explainAccess is explain for a query on the tables. It answers a missing right with its SQL.
func (b *backend) explainAccess(ctx context.Context, err error) error {
	refusal := refusalIn(err)
	if refusal.Code != insufficientPrivilege || refusal.Routine == "InitPostgres" || refusal.Routine == "CheckMyDatabase" {
		return b.explain(err)
	}
	s, err := b.findSite(ctx)
	// This goes by the server's routine and by names, since the message depends on its language.
	switch {
	case err != nil:
		return err
	case refusal.Routine == "check_enable_rls":
		return b.failure(refusal.Message, "turn off row security for runlock's tables")
	case strings.Contains(refusal.Message, "_wal"):
		return b.failure(refusal.Message, "run GRANT EXECUTE ON FUNCTION pg_current_wal_lsn, pg_walfile_name TO "+quoteName(s.role))
	}
	return b.failure(refusal.Message, s.grantCure())
}

// moveCure drops nothing, since either set may have the pauses and the windows that matter.
func (s site) moveCure() string {
	const other = "runlock_old"
	cure := fmt.Sprintf("upgrade each host that has runlock 0.3.0; if jobs keep their locks and history in public, "+
		"first add schema=%[1]s to the source of all of them; then move those tables away: "+
		"CREATE SCHEMA %[1]s AUTHORIZATION %[2]s", other, quoteName(s.role))
	for _, table := range tablesIn(publicSchema).all() {
		cure += fmt.Sprintf("; ALTER TABLE IF EXISTS %s SET SCHEMA %s", table, other)
	}
	return cure
}

func (s site) grantCure() string {
	schema, role := quoteName(s.schema), quoteName(s.role)
	if s.tables == 0 { // no right to them can be granted yet
		return fmt.Sprintf("run GRANT USAGE, CREATE ON SCHEMA %s TO %s", schema, role)
	}
	return fmt.Sprintf("run this, without INSERT, UPDATE and DELETE if the account only runs status: "+
		"GRANT USAGE ON SCHEMA %[1]s TO %[2]s; GRANT SELECT, INSERT, UPDATE, DELETE ON %[3]s TO %[2]s",
		schema, role, strings.Join(tablesIn(s.schema).all(), ", "))
}
