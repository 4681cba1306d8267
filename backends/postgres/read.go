package postgres

import (
	"cmp"
	"context"
	"slices"

	"runlock/backends"
	"runlock/backends/internal/filename"
)

// A part is a statement that selects, and what to do with each of its rows.
type part struct {
	statement string
	scan      func(row) error
}

func (b *backend) Read(ctx context.Context, query backends.Query) (state backends.State, _ error) {
	if err := filename.RefusePaths(query); err != nil {
		return state, err
	}
	var parts []part
	if query.Leases {
		parts = append(parts, part{b.leaseSQL(query.Key.Name), func(r row) error {
			state.Leases = append(state.Leases, scanLease(r))
			return nil
		}})
	}
	if query.Record {
		state.RecordErr = backends.ErrNoRecord
		parts = append(parts, part{b.recordSQL(isKey(query.Key)), func(r row) error {
			stored := scanRecord(r)
			state.Record, state.RecordErr = stored.record, stored.err
			return nil
		}})
	}
	notes := map[backends.NoteKey]backends.Note{}
	parts = append(parts, b.noteParts(query.Notes, query.Brief, notes)...)
	for batch := range slices.Chunk(parts, partsPerQuery) {
		if err := b.readParts(ctx, batch); err != nil {
			return backends.State{}, err
		}
	}
	for _, key := range query.Notes {
		state.Notes = append(state.Notes, notes[key])
	}
	return state, nil
}

// partsPerQuery is enough for the leases, a record and one batch of notes.
const partsPerQuery = 3

// readParts sends one query, unless a table is missing. Such a table has no rows.
func (b *backend) readParts(ctx context.Context, parts []part) error {
	var statements []string
	for _, p := range parts {
		statements = append(statements, p.statement)
	}
	results, err := b.send(ctx, transaction{statements: statements})
	if code(err) == undefinedTable {
		s, siteErr := b.findSite(ctx)
		switch {
		case siteErr != nil || s.tables == 0:
			return siteErr
		case s.tables < tableCount && len(parts) > 1:
			return cmp.Or(b.readParts(ctx, parts[:1]), b.readParts(ctx, parts[1:]))
		}
		results, err = b.send(ctx, transaction{statements: statements}) // it may just have been made or moved
	}
	switch {
	case code(err) == undefinedTable && len(parts) == 1:
		return nil
	case err != nil:
		return b.explainAccess(ctx, err)
	}
	for i, p := range parts {
		for _, r := range results[i] {
			if err := p.scan(r); err != nil {
				return err
			}
		}
	}
	return nil
}
