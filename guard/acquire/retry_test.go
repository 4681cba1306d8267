package acquire_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/internal/test/guardtest"
)

// An obstacle is what a run meets.
type obstacle func(*guardtest.Backend)

func holderFor(d time.Duration) obstacle {
	return func(b *guardtest.Backend) {
		b.Start(guardtest.Claim("old"))
		time.AfterFunc(d, b.Drop)
	}
}

func deadRunsLease(left time.Duration) obstacle {
	return func(b *guardtest.Backend) {
		expires := time.Now().Add(left)
		b.SetLease(backends.Lease{Claim: guardtest.Claim("dead"), Fence: 1, Term: left, Expires: expires})
	}
}

func deadRunThenHolder(b *guardtest.Backend) {
	deadRunsLease(term)(b)
	time.AfterFunc(term-time.Second, func() { b.Start(guardtest.Claim("quicker")) })
}

func pauseFor(d time.Duration) obstacle { return func(b *guardtest.Backend) { pause(b, d) } }

func failingFor(d time.Duration, err error) obstacle {
	return func(b *guardtest.Backend) { b.Before(guardtest.Any, guardtest.FailFor(d, err)) }
}

func awayFor(d time.Duration) obstacle { return failingFor(d, backends.ErrUnavailable) }

// holderThenAway has the server answer for a second.
func holderThenAway(d time.Duration) obstacle {
	return func(b *guardtest.Backend) {
		holderFor(2 * time.Second)(b)
		time.AfterFunc(time.Second, func() { awayFor(d)(b) })
	}
}

func silent(b *guardtest.Backend) {
	b.Before(guardtest.Any, func(ctx context.Context) error {
		<-ctx.Done()
		return backends.ErrUnavailable
	})
}

// holderThenStaleLease has a holder lose its session and stop renewing, as on a server that has turned read-only.
func holderThenStaleLease(b *guardtest.Backend) {
	b.Start(guardtest.Claim("old"))
	time.AfterFunc(time.Second, func() {
		b.Drop()
		b.SetLease(backends.Lease{Claim: guardtest.Claim("old"), Fence: 1, Term: term, Expires: time.Now().Add(term)})
	})
}

func TestRetryPolicy(t *testing.T) {
	const (
		short = 10 * time.Second
		long  = 6 * time.Minute
		day   = 24 * time.Hour
	)
	busy, away, paused := backends.ErrBusy, backends.ErrUnavailable, errors.New("paused")
	for _, c := range []struct {
		name  string
		meets obstacle
		flags flags
		want  error
		after time.Duration // and less than a second more
	}{
		{"holder, plain", holderFor(day), flags{}, busy, 0},
		{"holder, once-per", holderFor(day), flags{oncePer: day}, busy, 0},
		{"holder, short wait", holderFor(day), flags{wait: short}, busy, short},
		{"holder, long wait", holderFor(short), flags{wait: long}, nil, short},
		{"holder, replace", holderFor(2 * term), flags{replace: true}, nil, 2 * term},
		{"holder, replace with a wait", holderFor(day), flags{replace: true, wait: short}, busy, short},

		{"dead run, plain", deadRunsLease(term), flags{}, nil, term},
		{"dead run, shorter wait", deadRunsLease(term), flags{wait: short}, nil, term},
		{"dead run, which uses up none of the wait", deadRunThenHolder, flags{wait: short}, busy, term + short},
		{"run that was asked to stop", holderThenStaleLease, flags{replace: true, wait: short}, busy, short},
		{"dead run's long lease, plain", deadRunsLease(long), flags{}, busy, 5 * time.Minute},
		{"dead run's long lease, once-per", deadRunsLease(long), flags{oncePer: day}, nil, long},

		{"pause, plain", pauseFor(day), flags{}, paused, 0},
		{"pause, replace", pauseFor(day), flags{replace: true}, paused, 0},
		{"pause, ignored", pauseFor(day), flags{ignorePause: true}, nil, 0},
		{"pause, short wait", pauseFor(day), flags{wait: short}, paused, short},
		{"pause, long wait", pauseFor(short), flags{wait: long}, nil, short},

		{"restart, plain", awayFor(short), flags{}, away, 0},
		{"restart, once-per", awayFor(short), flags{oncePer: day}, nil, short},
		{"restart, wait", awayFor(short), flags{wait: long}, nil, short},
		{"restart, replace", awayFor(short), flags{replace: true}, nil, short},
		{"no server, once-per", awayFor(day), flags{oncePer: day}, away, term},
		{"no server, short wait", awayFor(day), flags{wait: short}, away, short},
		{"no server, long wait", awayFor(day), flags{wait: long}, away, term},
		{"silent server, once-per", silent, flags{oncePer: day}, away, term},
		{"server leaves a waiter", holderThenAway(2 * term), flags{wait: long}, nil, 2*term + time.Second},
		{"server leaves a waiter for good", holderThenAway(day), flags{wait: 2 * term}, away, 2 * term},
		{"server leaves a replacer", holderThenAway(2 * term), flags{replace: true}, nil, 2*term + time.Second},

		{"wrong password", failingFor(day, errPassword), flags{wait: long, oncePer: day}, errPassword, 0},
	} {
		guardtest.Run(t, c.name, func(t *testing.T) {
			b, begun := guardtest.New(), time.Now()
			c.meets(b)
			_, err := host{}.acquire(t, b.AsSingleServer(), c.flags)
			if isPaused(err) {
				err = paused
			}
			if took := time.Since(begun); !errors.Is(err, c.want) || took.Truncate(time.Second) != c.after {
				t.Errorf("got %v after %v, want %v after %v", err, took, c.want, c.after)
			}
		})
	}
}

func TestOutageTimeoutIsOneLeaseOrAShorterWait(t *testing.T) {
	for f, want := range map[flags]time.Duration{
		{}:                                      0,
		{oncePer: time.Hour}:                    term,
		{oncePer: time.Hour, wait: 2 * term}:    term,
		{oncePer: time.Hour, wait: time.Second}: time.Second,
	} {
		if got := (host{}).acquirer(guardtest.New(), f).OutageTimeout(); got != want {
			t.Errorf("%+v: got %v, want %v", f, got, want)
		}
	}
}
