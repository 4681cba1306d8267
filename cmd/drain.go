package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"runlock/backends"
	"runlock/backends/flock"
	"runlock/cmd/text"
	"runlock/guard"
	"runlock/guard/event"
	"runlock/internal/proc"
)

// jobsNamed is how many jobs a line of a drain names.
const jobsNamed = 5

func (m *maintenance) drain(ctx context.Context, places []backends.Backend, begun time.Time) (status int, _ error) {
	var remaining []backends.LockStatus
	for _, backend := range places {
		req := guard.DrainRequest{Name: m.name, Host: m.host.value, Until: begun.Add(m.wait.value), Observe: m.tellDrain}
		if m.name == "" && m.lock.backend.isFlock() {
			req.LockFiles = lockFilesInUse(flock.DirOf(backend))
		}
		more, err := guard.Drain(ctx, backend, req)
		if errors.Is(err, guard.ErrResumed) {
			m.stderr.say("%v", err)
			return exitWaitedOut, nil
		}
		if err != nil {
			return 0, fmt.Errorf("the pause is set, but whether its jobs have ended cannot be told: %w", err)
		}
		remaining = append(remaining, more...)
	}
	if len(remaining) == 0 {
		return 0, nil
	}
	m.stderr.say("gave up after waiting %s for %s; the pause stands, so wait again, or use runlock stop as the job's user",
		text.Duration(m.wait.value), describeJobs(remaining))
	return exitWaitedOut, nil
}

func (m *maintenance) tellDrain(e event.Event) {
	switch {
	case m.quiet:
	case e.Step == event.Outage:
		m.stderr.say("waiting for the server: %v", e.Err)
	default:
		m.stderr.say("waiting for %s", describeJobs(e.Holders))
	}
}

func describeJobs(holders []backends.LockStatus) string {
	var jobs []string
	for _, holder := range holders {
		jobs = append(jobs, fmt.Sprintf("%q, held by %s", holder.Name, text.Holder(holder)))
	}
	return someOf(jobs, jobsNamed, ", and ")
}

// someOf joins the first items, and counts the rest.
func someOf(items []string, most int, separator string) string {
	words := strings.Join(items[:min(len(items), most)], separator)
	if more := len(items) - most; more > 0 {
		words += fmt.Sprintf(" and %d more", more)
	}
	return words
}

// warnOfWhatIsNotCovered is for a pause that would let jobs start which its user may mean to stop.
func (m *maintenance) warnOfWhatIsNotCovered(ctx context.Context, places []backends.Backend) {
	if m.host.given && !m.allUsers {
		warnOfUnknownHost(ctx, places[0], m.name, m.host.value, m.stderr)
	}
	if !m.all || m.allUsers || !m.lock.backend.isDefault() || !isSuperuser() {
		return
	}
	var users []string
	for id, dir := range flock.DefaultDirs() {
		if dir != flock.DefaultDir() {
			users = append(users, proc.NameOfUser(id))
		}
	}
	if len(users) > 0 {
		slices.Sort(users)
		m.stderr.say("the pause does not cover the locks of %s; add --all-users", strings.Join(users, ", "))
	}
}
