package postgres

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A simple query has no parameters, so values are written into it. Text goes as hex digits, which mean the
// same whatever the session's settings for quotes and encodings are.

func bytesValue(data []byte) string { return "decode('" + hex.EncodeToString(data) + "', 'hex')" }

func textValue[T ~string](text T) string {
	return "pg_catalog.convert_from(" + bytesValue([]byte(strings.ToValidUTF8(string(text), "?"))) + ", 'UTF8')"
}

// timeValue truncates where the server would round, which could move a start into the next window.
func timeValue(t time.Time) string {
	if t.IsZero() {
		return "NULL::timestamptz"
	}
	return "'" + t.UTC().Format("2006-01-02 15:04:05.000000") + "+00'::timestamptz"
}

// intervalOf takes an expression for a number of microseconds. Before version 15, a literal overflows at 35 minutes.
func intervalOf(micros string) string {
	return "(" + micros + "::float8 * interval '1 microsecond')"
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// micros selects a time or an interval as a number, which no setting of the session can change.
func micros(expression string) string {
	return "(extract(epoch FROM " + expression + ") OPERATOR(pg_catalog.*) 1000000)::bigint"
}

// A row is the columns of a result, as text. Each method takes the next one. NULL reads as the zero value.
type row [][]byte

func rowsOf(result *pgconn.Result) []row {
	rows := make([]row, len(result.Rows))
	for i, columns := range result.Rows {
		rows[i] = columns
	}
	return rows
}

func (r *row) text() string {
	column := (*r)[0]
	*r = (*r)[1:]
	return string(column)
}

func (r *row) number() int64 {
	n, _ := strconv.ParseInt(r.text(), 10, 64)
	return n
}

func (r *row) flag() bool { return r.text() == "t" }

func (r *row) duration() time.Duration { return time.Duration(r.number()) * time.Microsecond }

func (r *row) time() time.Time {
	n, err := strconv.ParseInt(r.text(), 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMicro(n).UTC()
}

// bytes takes a column that was selected as hex digits.
func (r *row) bytes() []byte {
	data, _ := hex.DecodeString(r.text())
	return data
}
