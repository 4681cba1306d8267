package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"runlock/guard/internal/window"
)

// maxProgramBytes keeps a record small whatever was typed as the command.
const maxProgramBytes = 255

// recordFlag names the flag that makes this run depend on its record, if any does.
func (r *run) recordFlag() string {
	switch {
	case r.OncePer > 0:
		return "--once-per"
	case r.AlertAfter > 0:
		return "--alert-after"
	case r.Replace && !r.backend.Terms().StopsUnrecorded:
		return "--replace"
	}
	return ""
}

func (r *run) needsRecord() bool { return r.recordFlag() != "" }

// recordless gives the error of a run that depends on a record and cannot have it.
func (r *run) recordless(cause error) error {
	return fmt.Errorf("%s needs the run record: %w", r.recordFlag(), cause)
}

func (r *run) windowUsed(started, now time.Time) bool {
	return r.OncePer > 0 && !started.IsZero() && window.Used(r.OncePer, started, now)
}

// A recorder keeps the record of a run that holds its lock, and listens for requests to stop.
type recorder struct {
	*run
	stops chan StopReason
	done  chan struct{}

	// turn is held for each piece of I/O, and guards the fields below. It keeps writes in order,
	// and keeps calls from piling up behind a hung one.
	turn        chan struct{}
	record      Record
	saved       bool      // the store has been given this run's record
	priorWindow time.Time // to put back if the job never starts
}

func newRecorder(r *run) *recorder {
	return &recorder{
		run: r, stops: make(chan StopReason, 1), done: make(chan struct{}), turn: make(chan struct{}, 1),
		record: Record{Claim: r.keeper.claim, Process: self(r.Argv[0])},
	}
}

func self(program string) Process {
	p := Process{
		User: strconv.Itoa(os.Geteuid()), PID: os.Getpid(), Started: wallClock(),
		Program: strings.ToValidUTF8(program[:min(len(program), maxProgramBytes)], "?"),
	}
	p.Host, _ = os.Hostname()
	if account, err := user.LookupId(p.User); err == nil {
		p.User = account.Username
	}
	return p
}

// do performs one piece of record I/O.
func (c *recorder) do(ctx context.Context, io func(context.Context) error) error {
	return boundedDo(ctx, recordTime, func(ctx context.Context) error {
		select {
		case c.turn <- struct{}{}:
			defer func() { <-c.turn }()
			return io(ctx)
		case <-ctx.Done():
			return errors.New("an earlier call is still unanswered")
		}
	})
}

// begin records the start. It fails only if the run depends on the record, or has had its window.
func (c *recorder) begin(ctx context.Context) error {
	err := c.do(ctx, func(ctx context.Context) error {
		if err := c.carryWindow(ctx); err != nil {
			return err
		}
		c.priorWindow = c.record.Window
		if c.windowUsed(c.record.Window, c.record.Started) {
			return errAlreadyRan
		}
		if c.OncePer > 0 {
			c.record.Window = c.record.Started
		}
		return c.save(ctx)
	})
	switch {
	case err == nil || errors.Is(err, errAlreadyRan):
		return err
	case c.needsRecord():
		return c.recordless(err)
	}
	c.emit(Event{Step: Unrecorded, Err: err})
	return nil
}

// carryWindow takes over the stored window. No write may go ahead without it, or a plain run
// would make a --once-per job run twice.
func (c *recorder) carryWindow(ctx context.Context) error {
	last, err := c.backend.Load(ctx, c.record.Key)
	if errors.Is(err, ErrNoRecord) {
		return nil
	}
	if err == nil && last.Window.After(c.record.Window) {
		c.record.Window = last.Window
	}
	return err
}

func (c *recorder) save(ctx context.Context) error {
	if !c.keeper.holds() {
		return errors.New("the lock is lost, so the record is another run's")
	}
	// A power cut in the middle of any write could take the window with it.
	err := c.backend.Save(ctx, c.record, c.OncePer > 0 || !c.record.Window.IsZero())
	c.saved = c.saved || err == nil
	return err
}

// restore writes a record that the store does not have, because it was deleted or out of reach.
func (c *recorder) restore(ctx context.Context) error {
	if err := c.carryWindow(ctx); err != nil {
		return err
	}
	return c.save(ctx)
}

// follow looks for requests to stop after each renewal of the lock, until close.
func (c *recorder) follow() {
	go func() {
		for {
			select {
			case <-c.keeper.beats:
				_ = c.do(context.Background(), c.poll) // the next beat tries again
			case <-c.done:
				return
			}
		}
	}()
}

func (c *recorder) poll(ctx context.Context) error {
	reason, err := c.backend.StopPosted(ctx, c.record.Claim)
	if reason == ByStop || reason == ByReplace {
		offer(c.stops, reason)
	}
	if errors.Is(err, ErrNoRecord) {
		return c.restore(ctx)
	}
	return err
}

// finish records how the job ended.
func (c *recorder) finish(outcome Outcome) {
	c.end(func(ctx context.Context) error {
		c.record.Ended, c.record.Exit = wallClock(), c.ExitStatus(outcome)
		if !c.saved {
			return c.restore(ctx)
		}
		return c.save(ctx)
	})
}

// abort records that the job never started, and gives its window back. A run that wrote no
// record, or has no recorder, leaves the last one standing.
func (c *recorder) abort(outcome Outcome) {
	if c == nil {
		return
	}
	c.end(func(ctx context.Context) error {
		if !c.saved {
			return nil
		}
		c.record.Ended, c.record.Exit, c.record.Window = wallClock(), c.ExitStatus(outcome), c.priorWindow
		return c.save(ctx)
	})
}

func (c *recorder) end(write func(context.Context) error) {
	if !c.keeper.holds() {
		return
	}
	if err := c.do(context.Background(), write); err != nil {
		c.emit(Event{Step: Unrecorded, Err: err})
	}
}

// close ends the polling. It gives a poll under way a moment, so that its connection closes cleanly.
func (c *recorder) close() {
	close(c.done)
	select {
	case c.turn <- struct{}{}:
	case <-time.After(parting):
	}
}
