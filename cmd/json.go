package cmd

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"runlock/guard"
)

// The field names in this file and in logLine are a promise to programs.

type processJSON struct {
	Host    string `json:"host,omitempty"`
	User    string `json:"user,omitempty"`
	PID     int    `json:"pid,omitempty"`
	Session uint64 `json:"session,omitempty"`
	Program string `json:"program,omitempty"`
	Started string `json:"started,omitempty"`
}

type lockJSON struct {
	Name  string    `json:"name"`
	Slot  int       `json:"slot"`
	Held  bool      `json:"held"`
	State lockState `json:"state"`
	processJSON
	Ended string `json:"ended,omitempty"`
	Exit  *int   `json:"exit,omitempty"`
}

func processOf(s guard.Sighting) processJSON {
	who := s.Who()
	return processJSON{who.Host, who.User, who.PID, s.Stranger.Session, who.Program, timestamp(who.Started)}
}

func lockOf(s guard.Sighting) lockJSON {
	l := lockJSON{Name: s.Name, Slot: s.Slot, Held: s.Held, State: stateOf(s), processJSON: processOf(s)}
	// A recorded holder may have ended its job and be staying for --min-hold.
	if s.Record != nil && !s.Record.Ended.IsZero() && (!s.Held || s.Recorded) {
		l.Ended, l.Exit = timestamp(s.Record.Ended), &s.Record.Exit
	}
	return l
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// printableJSON escapes the control characters that JSON allows raw, such as U+009B, which a terminal takes for ESC [.
func printableJSON(data []byte) string {
	var out strings.Builder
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
