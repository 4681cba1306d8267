package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"runlock/backends"
	"runlock/backends/internal/filename"
)

const recordFormat = 1

// errNotLeased passes as an outage: after a failover, the next heartbeat writes the lease again.
var errNotLeased = awayError{error: errors.New("the stored lease is not this run's, so it may not write the record")}

// A storedRecord is one row of the table of records.
type storedRecord struct {
	record backends.Record
	err    error // why only its key can be used
	// stop is the request to stop the record's run, if there is one.
	stop backends.StopReason
}

func (b *backend) recordSQL(condition string) string {
	return "SELECT format, name, slot, run, host, username, pid, program, " +
		micros("started") + ", " + micros("ended") + ", exit_status, " + micros("window_used") +
		", CASE WHEN stop_run = run THEN stop_reason END FROM " + b.tables.state + " WHERE " + condition
}

func scanRecord(r row) (s storedRecord) {
	format := r.number()
	s.record.Name = r.text()
	s.record.Slot = int(r.number())
	s.record.Run = backends.RunID(r.text())
	s.record.Host = r.text()
	s.record.User = r.text()
	s.record.PID = int(r.number())
	s.record.Program = r.text()
	s.record.Started = r.time()
	s.record.Ended = r.time()
	s.record.Exit = int(r.number())
	s.record.Window = r.time()
	s.stop = backends.StopReason(r.text())
	switch {
	case format > recordFormat:
		s.err = fmt.Errorf("%w (%d, in table runlock_state); upgrade runlock", backends.ErrNewerRecord, format)
	case format != recordFormat || s.record.Run == "":
		s.err = fmt.Errorf("%w: its row in runlock_state is damaged", backends.ErrNoRecord)
	}
	return s
}

// Save is always durable. It writes only while the lease is the run's, so a write that lands late changes nothing.
func (b *backend) Save(ctx context.Context, r backends.Record, _ bool) error {
	err := b.save(ctx, r)
	if errors.Is(err, errEncoding) {
		r.Host, r.User, r.Program = inASCII(r.Host), inASCII(r.User), inASCII(r.Program)
		return b.save(ctx, r)
	}
	return err
}

// inASCII writes other characters as \u0431, which any encoding can store.
func inASCII(text string) string {
	quoted := strconv.QuoteToASCII(text)
	return quoted[1 : len(quoted)-1]
}

func (b *backend) save(ctx context.Context, r backends.Record) error {
	rows, err := b.writeAsHolder(ctx, fmt.Sprintf(`INSERT INTO %s AS s
(name, slot, format, run, host, username, pid, program, started, ended, exit_status, window_used)
SELECT %s, %d, %d, %s, %s, %s, %d, %s, %s, %s, %d, %s WHERE %s
ON CONFLICT (name, slot) DO UPDATE SET format = excluded.format, run = excluded.run, host = excluded.host,
username = excluded.username, pid = excluded.pid, program = excluded.program, started = excluded.started,
ended = excluded.ended, exit_status = excluded.exit_status, window_used = excluded.window_used
RETURNING 1`,
		b.tables.state,
		textValue(r.Name), r.Slot, recordFormat, textValue(r.Run),
		textValue(r.Host), textValue(r.User), r.PID, textValue(r.Program),
		timeValue(r.Started), timeValue(r.Ended), r.Exit, timeValue(r.Window),
		b.holds(r.Claim)))
	if err == nil && len(rows) == 0 {
		return errNotLeased
	}
	return err
}

// Inspect shows no lock as held. The holders are in the leases, which guard reads.
func (b *backend) Inspect(ctx context.Context, name string) ([]backends.LockStatus, error) {
	if err := filename.RefusePath(name); err != nil {
		return nil, err
	}
	return b.inspect(ctx, "name = "+textValue(name))
}

// InspectAll also lists the names that have a history, a schedule or a count of skips, but no record.
func (b *backend) InspectAll(ctx context.Context) ([]backends.LockStatus, error) {
	seen, err := b.inspect(ctx, "true")
	if err != nil {
		return nil, err
	}
	rows, err := b.read(ctx, fmt.Sprintf("SELECT name FROM %s WHERE kind IN (%s, %s, %s) EXCEPT SELECT name FROM %s",
		b.tables.note, textValue(backends.HistoryNote), textValue(backends.ScheduleNote), textValue(backends.SkipsNote),
		b.tables.state))
	for _, r := range rows {
		seen = append(seen, backends.LockStatus{Key: backends.Key{Name: r.text(), Slot: 1}, RecordErr: backends.ErrNoRecord})
	}
	return seen, err
}

func (b *backend) inspect(ctx context.Context, condition string) ([]backends.LockStatus, error) {
	rows, err := b.read(ctx, b.recordSQL(condition))
	seen := make([]backends.LockStatus, len(rows))
	for i, r := range rows {
		stored := scanRecord(r)
		seen[i] = backends.LockStatus{Key: stored.record.Key, RecordErr: stored.err}
		if stored.err == nil {
			seen[i].Record = &stored.record
		}
	}
	return seen, err
}

func (b *backend) PostStop(ctx context.Context, holder backends.LockStatus, reason backends.StopReason) error {
	if !holder.Recorded {
		return backends.ErrCannotStop
	}
	_, err := b.write(ctx, "UPDATE "+b.tables.state+" SET stop_run = run, stop_reason = "+textValue(reason)+
		" WHERE "+isKey(holder.Key)+" AND run = "+textValue(holder.Record.Run))
	return err
}

func (b *backend) StopPosted(ctx context.Context, claim backends.Claim) (backends.StopReason, error) {
	rows, err := b.read(ctx, b.recordSQL(isKey(claim.Key)))
	if err != nil || len(rows) == 0 {
		return "", cmp.Or(err, backends.ErrNoRecord)
	}
	stored := scanRecord(rows[0])
	if stored.err != nil || stored.record.Run != claim.Run {
		return "", cmp.Or(stored.err, backends.ErrNoRecord)
	}
	return stored.stop, nil
}
