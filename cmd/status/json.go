package status

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"runlock/backends"
	"runlock/guard/notes"
)

// The field names in this file are a promise to programs.

// A ProcessJSON is what is known of a holder.
type ProcessJSON struct {
	Host    string `json:"host,omitempty"`
	User    string `json:"user,omitempty"`
	PID     int    `json:"pid,omitempty"`
	Session uint64 `json:"session,omitempty"`
	Program string `json:"program,omitempty"`
	Started string `json:"started,omitempty"`
	Label   string `json:"label,omitempty"`
}

type waiterJSON struct {
	Host   string `json:"host"`
	User   string `json:"user"`
	PID    int    `json:"pid"`
	Since  string `json:"since"`
	Label  string `json:"label"`
	Shared bool   `json:"shared,omitempty"`
	For    string `json:"for,omitempty"`
}

// A RunJSON is the holder of a lock, or a run of its past.
type RunJSON struct {
	Name   string `json:"name"`
	Slot   int    `json:"slot"`
	Shared bool   `json:"shared,omitempty"`
	For    string `json:"for,omitempty"`
	Held   bool   `json:"held"`
	State  string `json:"state"`
	ProcessJSON
	Ended     string              `json:"ended,omitempty"`
	Exit      *int                `json:"exit,omitempty"`
	Reason    backends.StopReason `json:"reason,omitempty"`
	StoppedBy string              `json:"stopped_by,omitempty"`
	Owner     string              `json:"owner,omitempty"`
}

type lockJSON struct {
	RunJSON
	Known          bool         `json:"known"`
	LastSuccess    string       `json:"last_success,omitempty"`
	LastFailure    string       `json:"last_failure,omitempty"`
	FailuresInARow *int         `json:"failures_in_a_row,omitempty"`
	Runs           *int         `json:"runs,omitempty"`
	Skips          *int         `json:"skips,omitempty"`
	PausedUntil    string       `json:"paused_until,omitempty"`
	Pauses         []PauseJSON  `json:"pauses,omitempty"`
	Waiting        []waiterJSON `json:"waiting,omitzero"`

	Verdict      string  `json:"verdict"`
	Errors       string  `json:"errors,omitempty"`
	Silent       float64 `json:"silent_seconds,omitempty"`
	Failures     *int    `json:"failures,omitempty"`
	SuccessDue   string  `json:"success_due,omitempty"`
	ExpectEvery  float64 `json:"expect_every_seconds,omitempty"`
	ExpectAt     string  `json:"expect_at,omitempty"`
	ExpectZone   string  `json:"expect_zone,omitempty"`
	ExpectWithin float64 `json:"expect_within_seconds,omitempty"`
	AlertAfter   float64 `json:"alert_after_seconds,omitempty"`
}

// A PauseJSON is a pause that has not ended.
type PauseJSON struct {
	Until  string `json:"until"`
	By     string `json:"by"`
	Reason string `json:"reason,omitempty"`
	Host   string `json:"host,omitempty"`
	All    bool   `json:"all,omitempty"`
}

// PauseOf gives a pause as programs read it.
func PauseOf(p notes.Pause) PauseJSON {
	return PauseJSON{Until: timestamp(p.Until), By: p.By, Reason: p.Reason, Host: p.Host, All: p.All}
}

// ProcessOf describes the holder of a slot, or else its last run.
func ProcessOf(s backends.LockStatus) ProcessJSON {
	who := s.Who()
	return ProcessJSON{
		Host:    who.Host,
		User:    who.User,
		PID:     who.PID,
		Session: s.Unrecorded.Session,
		Program: who.Program,
		Started: timestamp(who.Started),
		Label:   s.Label,
	}
}

func runOf(s backends.LockStatus) RunJSON {
	l := RunJSON{
		Name: s.Name, Slot: s.Number(), Shared: s.IsReader(), For: s.For,
		Held: s.Held, State: stateOf(s), ProcessJSON: ProcessOf(s),
	}
	// A recorded holder may have ended its job and be staying for --min-hold.
	recordApplies := !s.Held || s.Recorded
	if recordApplies && s.Record != nil && !s.Record.Ended.IsZero() {
		l.Ended = timestamp(s.Record.Ended)
		l.Exit = &s.Record.Exit
	}
	return l
}

// PastRunOf gives a run of the history. The owner is empty without --all-users.
func PastRunOf(r notes.PastRun, owner string) RunJSON {
	j := runOf(backends.LockStatus{
		Key: r.Key, Record: &r.Record, Held: r.Running, Recorded: r.Running, Label: r.Label,
	})
	j.Reason, j.StoppedBy = r.Stopped, r.StoppedBy
	j.Owner = owner
	return j
}

func lockOf(r slotRow) lockJSON {
	l := lockJSON{
		RunJSON:      runOf(r.slot),
		Known:        r.Known,
		Verdict:      r.Verdict().String(),
		Errors:       r.Errors,
		Silent:       r.slot.Silent.Round(time.Second).Seconds(),
		LastSuccess:  timestamp(r.LastSuccess),
		LastFailure:  timestamp(r.LastFailure),
		ExpectEvery:  r.ExpectEvery.Seconds(),
		ExpectAt:     r.ExpectAt.At,
		ExpectZone:   r.ExpectAt.Zone,
		ExpectWithin: r.ExpectAt.Within.Seconds(),
		AlertAfter:   r.AlertAfter.Seconds(),
		PausedUntil:  timestamp(r.PausedUntil(thisHost())),
	}
	l.Owner = r.Owner
	if run, over := finishedRun(r.Report, r.slot); over {
		l.Reason, l.StoppedBy = run.Stopped, run.StoppedBy
	}
	if r.Err == nil {
		l.SuccessDue = timestamp(r.Due())
		l.Failures = &r.Failures
		l.FailuresInARow = &r.FailuresInARow
		l.Runs = &r.Runs
		l.Skips = &r.Skips
	}
	for _, p := range r.Pauses {
		l.Pauses = append(l.Pauses, PauseOf(p))
	}
	if r.Waiting != nil { // an empty array says that nobody waits, and none that this is not known
		l.Waiting = []waiterJSON{}
	}
	for _, w := range r.Waiting {
		l.Waiting = append(l.Waiting, waiterJSON{w.Host, w.User, w.PID, timestamp(w.Since), w.Label, w.Shared, w.For})
	}
	return l
}

// printJSON prints an array with an element for each row, without keeping the elements.
func printJSON[R, E any](rows []R, elementOf func(R) E) error {
	out := bufio.NewWriter(os.Stdout)
	separator, end := "[\n  ", "[]\n"
	for _, row := range rows {
		data, err := json.MarshalIndent(elementOf(row), "  ", "  ")
		if err != nil {
			return err
		}
		if _, err := out.WriteString(separator + PrintableJSON(data)); err != nil {
			return err
		}
		separator, end = ",\n  ", "\n]\n"
	}
	_, _ = out.WriteString(end) // Flush reports it
	return out.Flush()
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// PrintableJSON escapes the control characters that JSON allows raw, such as U+009B, which a
// terminal takes for ESC [.
func PrintableJSON(data []byte) string {
	var out strings.Builder
	out.Grow(len(data))
	for _, r := range string(data) {
		if r == '\n' || unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// stateOf gives a value of "state". Programs depend on them.
func stateOf(s backends.LockStatus) string {
	switch {
	case s.Held:
		return "running"
	case s.Crashed():
		return "crashed"
	}
	return "idle"
}
