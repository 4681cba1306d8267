package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"runlock/backends"
	"runlock/backends/internal/filename"

	driver "github.com/go-sql-driver/mysql"
)

var allTables = []table{recordTable, leaseTable, noteTable}

// Probe leaves the check of the server to the login.
func (b *backend) Probe(ctx context.Context, key backends.Key) error {
	if err := filename.RefusePath(key.Name); err != nil {
		return err
	}
	return b.explain(b.withSpare(ctx, func(s *session) (bool, error) { return false, b.checkGrants(ctx, s) }))
}

// checkGrants fails unless the account can read and write every table. It runs before the lock is
// asked for, so that a host with a wrong account never makes another host skip. It makes missing tables.
func (b *backend) checkGrants(ctx context.Context, s *session) error {
	if b.stateDB == "" || b.grantsChecked.Load() {
		return nil
	}
	writable, err := s.writableTables(ctx)
	if isAway(err) {
		return err
	}
	for _, t := range allTables {
		if slices.Contains(writable, t.name) {
			continue
		}
		// The catalogue does not list a table that is yet to be made.
		err := s.tryWriting(ctx, t)
		if lacksGrant(err) || isUnanswered(err) { // any other error, as from a backup, stops no run
			return b.explainGrant(ctx, s, err)
		}
	}
	b.grantsChecked.Store(true)
	return nil
}

// writableTables asks the catalogue, which answers even while a backup blocks writes.
func (s *session) writableTables(ctx context.Context) ([]string, error) {
	const query = "SELECT TABLE_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() " +
		"AND TABLE_NAME IN (?, ?, ?) AND COLUMN_NAME = 'lock_key' AND PRIVILEGES LIKE 'select,insert,update%'"
	scanName := func(row scanner) (name string, err error) {
		err = row.Scan(&name)
		return name, err
	}
	return collect(ctx, s, scanName, query, recordTable.name, leaseTable.name, noteTable.name)
}

// tryWriting changes no row, but needs SELECT, INSERT and UPDATE. It makes the table if that is missing.
func (s *session) tryWriting(ctx context.Context, t table) error {
	statement := fmt.Sprintf("INSERT INTO %[1]s SELECT * FROM %[1]s AS old_rows WHERE FALSE "+
		"ON DUPLICATE KEY UPDATE %[1]s.name = ''", t.name)
	_, err := s.write(ctx, t, statement)
	return err
}

// explainGrant adds the SQL that mends a missing grant. It returns any other error as it is.
func (b *backend) explainGrant(ctx context.Context, s *session, err error) error {
	if !lacksGrant(err) {
		return err
	}
	cause, _ := diagnose(err)
	return wordedError{fmt.Errorf("cannot use %s: %s; status needs only SELECT, and for anything else run %s",
		b.where, cause, s.grantStatements(ctx, b.stateDB))}
}

// explainDatabase is for a login that was refused the state database. It logs in without one, to learn
// the account's name.
func (b *backend) explainDatabase(ctx context.Context, cfg *driver.Config, refusal error) error {
	s, err := logIn(ctx, cfg, "")
	if err != nil {
		return err
	}
	defer s.close()
	cause, _ := diagnose(refusal)
	return wordedError{fmt.Errorf("cannot use %s: %s; correct --state-db, or run CREATE DATABASE IF NOT EXISTS %s; %s",
		b.where, cause, quoteName(b.stateDB), s.grantStatements(ctx, b.stateDB))}
}

// grantStatements give all tables to the session's account.
func (s *session) grantStatements(ctx context.Context, database string) string {
	account := "USER@%"
	_ = s.conn.QueryRowContext(ctx, "SELECT CURRENT_USER()").Scan(&account)
	at := strings.LastIndexByte(account, '@')
	user, host := account[:max(0, at)], account[at+1:]
	var statements []string
	for _, t := range allTables {
		statements = append(statements, fmt.Sprintf("GRANT SELECT, INSERT, UPDATE, DELETE, CREATE ON %s.%s TO %s@%s",
			quoteName(database), t.name, quoteName(user), quoteName(host)))
	}
	return strings.Join(statements, "; ")
}

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
