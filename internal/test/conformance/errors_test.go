//go:build linux || windows

package conformance

import (
	"strings"
	"testing"

	"runlock/backends"
)

func TestKeptErrorsLastUntilTheNextSuccess(t *testing.T) {
	conform(t, func(s *site) {
		const fails = "echo first>&2&& echo disk full>&2&& exit 3"
		s.run("-c", fails).Exited(3)
		if l := s.status().Lock("idle"); l.Errors != "" {
			s.Errorf("without the flag, status shows %q", l.Errors)
		}
		passed := s.run("--keep-errors", "-c", fails).Exited(3).Stderr
		if l := s.status().Lock("idle"); l.Errors != passed || !strings.Contains(passed, "first") {
			s.Errorf("the job's stderr has %q, and status %q", passed, l.Errors)
		}
		s.shows([]string{s.name}, `^> first\n> disk full$`)
		s.shows([]string{"--check"}, `^WARNING .*exit 3.*; it said: disk full$`)
		s.run("true").Silent(0)
		if stored := s.note(backends.HistoryNote); strings.Contains(stored, "disk full") {
			s.Errorf("after a success, the history has %s", stored)
		}
	})
}
