// Package queue keeps the order of the runs that wait for a lock: first come, first served.
//
// The queue is a note. A waiter adds its place at the end, renews it now and then, and removes it before
// its job starts. It asks for the lock only if nobody is ahead of it. The queue only orders. The lock
// alone excludes, so no fault here can make two runs overlap.
//
// Nothing sticks: a place counts no longer once its process has ended on the reader's host, or it has
// not been renewed for its term. A waiter that cannot use the queue goes on as if nobody were ahead.
package queue

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/system"
)

const (
	// defaultTerm is that of a place on a backend whose locks have no lease.
	defaultTerm = 30 * time.Second
	// checkedFirst is how many live waiters at the front have their processes looked up. Hundreds of
	// waiters must not each look up all others.
	checkedFirst = 8

	// A queue takes this many waiters, unless the newcomer has a limit of its own. Each waiter rewrites the whole
	// note, so their cost grows with the square of their number, until newcomers cannot join in order.
	mostWaiters      = 100
	mostLocalWaiters = 500
)

// ErrEnoughWaiting is a skip: as many runs wait already as the newcomer allows.
var ErrEnoughWaiting = errors.New("enough runs are waiting already")

// An OverLimitError is a failure: the queue has as many runs as it takes from a newcomer without a limit of its own.
type OverLimitError struct {
	name    string
	waiters int
}

func (e *OverLimitError) Error() string {
	return fmt.Sprintf("%d runs wait for lock %q already, which is the limit; "+
		"find out with runlock status why they do not get it, or give --max-waiting to skip quietly", e.waiters, e.name)
}

// IsRefusal reports whether an error is one of those two.
func IsRefusal(err error) bool {
	_, overLimit := errors.AsType[*OverLimitError](err)
	return overLimit || errors.Is(err, ErrEnoughWaiting)
}

// Alive reports whether a place still counts. One that is dated far ahead does not, or a wrong
// clock could make it last for years.
func Alive(m system.Machine, p notes.Place) bool {
	return isRenewed(p, m.Wall()) && !m.ProcessEnded(p.ProcessID)
}

func isRenewed(p notes.Place, now time.Time) bool { return now.Sub(p.Renewed).Abs() < p.Term }

// Options describe a waiter.
type Options struct {
	Name   string
	Run    backends.RunID
	Label  string
	Slots  int
	Shared bool
	// For is set for a guest. It is the name of the job that needs this lock too.
	For         string
	IgnorePause bool
	// MaxWaiting is how many runs of the same job may wait, this one included. Zero leaves that to the queue.
	MaxWaiting int
	// Since is when the run began to wait. Zero is now.
	Since time.Time
	// HasOtherLocks is for a run that needs several. Where it has no place, it lets only those go first that began
	// to wait before it did. Else two such runs could wait for each other for ever.
	HasOtherLocks bool
}

// A Member is one run's view of a queue, and its place in it once it has joined.
type Member struct {
	m       system.Machine
	backend backends.Backend
	options Options
	own     notes.Place

	// What it saw last, and when.
	reading     reading
	places      []notes.Place
	pauses      []notes.Pause
	seen        time.Time
	moved       time.Time // when the number of those ahead last changed
	watch       watch
	stopShowing func() // nil unless the waiter behind can watch this one

	sent    time.Time // when the last write of the place that may have landed was sent; zero once it is removed
	renewed time.Time // when the last answered one was sent
	// renewalFailed is true from a write of the place that has failed until one succeeds.
	renewalFailed bool
}

// NewMember does no I/O.
func NewMember(m system.Machine, backend backends.Backend, options Options) *Member {
	self := m.Self()
	waiter := notes.Waiter{
		Run:    options.Run,
		Host:   self.Host,
		User:   self.User,
		PID:    self.PID,
		Label:  options.Label,
		Shared: options.Shared,
		For:    options.For,
		Since:  cmp.Or(options.Since, m.Wall()).UTC(),
	}
	own := notes.Place{
		Waiter:      waiter,
		Slots:       options.Slots,
		IgnorePause: options.IgnorePause,
		Term:        cmp.Or(backend.Terms().Lease, defaultTerm),
	}
	return &Member{m: m, backend: backend, options: options, own: own, moved: m.Now()}
}

// Joined reports whether the run has had a place.
func (q *Member) Joined() bool { return !q.renewed.IsZero() }

// HasPlace reports whether the run has a place that has not lapsed.
func (q *Member) HasPlace() bool { return q.m.Since(q.renewed) < q.own.Term }

// Lapses returns how much longer the run's place may count for others, whose clocks may differ a little.
func (q *Member) Lapses() time.Duration { return q.own.Term + q.own.Term/20 - q.m.Since(q.sent) }

// A reading spares a waiter decoding the same text twice, which is most of what a long queue costs.
type reading struct {
	text  []byte
	queue notes.Queue
}

func (r reading) decode(note backends.Note) (notes.Queue, error) {
	if note.Err == nil && bytes.Equal(bytes.TrimSpace(note.Text), bytes.TrimSpace(r.text)) {
		return r.queue, nil
	}
	return notes.DecodeQueue(note)
}

// See takes in a reading of the queue, and of the lock's pauses.
func (q *Member) See(note backends.Note, pauses []notes.Pause) error {
	stored, err := q.reading.decode(note)
	if err != nil {
		return err
	}
	q.reading = reading{note.Text, stored}
	q.pauses = pauses
	places := stored.Places
	paused := len(places) - len(withoutPaused(places, q.own, pauses))
	q.setPlaces(withoutDead(q.m, places, paused+checkedFirst))
	return nil
}

func (q *Member) setPlaces(places []notes.Place) {
	before := len(q.Ahead())
	q.places, q.seen = places, q.m.Now()
	if len(q.Ahead()) != before {
		q.moved = q.seen
	}
}

// withoutDead looks up the processes of the places until it has found the given number alive.
func withoutDead(m system.Machine, places []notes.Place, enough int) []notes.Place {
	now := m.Wall()
	alive := make([]notes.Place, 0, len(places))
	for _, p := range places {
		if isRenewed(p, now) && (len(alive) >= enough || !m.ProcessEnded(p.ProcessID)) {
			alive = append(alive, p)
		}
	}
	return alive
}

// Ahead returns the waiters that go first. For a run without a place, that is all of them.
func (q *Member) Ahead() []notes.Place {
	if q.m.Since(q.seen) >= q.own.Term { // what was seen so long ago holds nobody up
		return nil
	}
	return q.lastAhead()
}

func (q *Member) lastAhead() []notes.Place {
	inFront := q.places
	if i := indexOf(q.places, q.own.Run); i >= 0 {
		inFront = q.places[:i]
	} else if q.options.HasOtherLocks {
		inFront = slices.DeleteFunc(slices.Clone(inFront), func(p notes.Place) bool { return !p.Since.Before(q.own.Since) })
	}
	return withoutPaused(inFront, q.own, q.pauses)
}

// withoutPaused leaves out the waiters that are held by a pause which does not hold the given one.
func withoutPaused(places []notes.Place, own notes.Place, pauses []notes.Pause) []notes.Place {
	if len(pauses) == 0 {
		return places
	}
	return slices.DeleteFunc(slices.Clone(places), func(other notes.Place) bool {
		return slices.ContainsFunc(pauses, func(p notes.Pause) bool {
			return holds(p, other) && !holds(p, own)
		})
	})
}

func holds(pause notes.Pause, p notes.Place) bool { return !p.IgnorePause && pause.Covers(p.Host) }

func indexOf(places []notes.Place, run backends.RunID) int {
	return slices.IndexFunc(places, func(p notes.Place) bool { return p.Run == run })
}

// FirstSlot returns the lowest slot that the run may ask for: one that nobody ahead of it could use.
func (q *Member) FirstSlot() int {
	slot := 1
	for _, p := range q.Ahead() {
		slot = max(slot, p.Slots+1)
	}
	return slot
}

// HasWriterAhead is what holds a reader back. The readers ahead of it can run beside it.
func (q *Member) HasWriterAhead() bool {
	return slices.ContainsFunc(q.Ahead(), func(p notes.Place) bool { return !p.Shared })
}

// JoinOrRenew takes a place, or renews it if that is due before the next look. A run that has lost its place goes
// to the end. It returns [backends.ErrBusy] if others kept it from writing, and a refusal only to a run that never
// had a place.
func (q *Member) JoinOrRenew(ctx context.Context) error {
	if q.Joined() && q.RenewalDue() > q.Poll() && indexOf(q.places, q.own.Run) >= 0 {
		return nil
	}
	if q.stopShowing == nil {
		q.stopShowing = q.m.ShowWaiting(q.own.Run)
	}
	own, pauses, isNew := q.own, q.pauses, !q.Joined() // copies, since the write may be left behind
	own.ProcessID, own.Renewed = q.m.ProcessID(), q.m.Wall().UTC()
	renewOrJoin := func(places []notes.Place) ([]notes.Place, error) {
		if i := indexOf(places, own.Run); i >= 0 {
			places[i] = own
			return places, nil
		}
		if isNew && q.refusal(places, own, pauses) != nil { // some of them may have been killed
			places = withoutDead(q.m, places, len(places))
			if err := q.refusal(places, own, pauses); err != nil {
				return nil, err
			}
		}
		return append(places, own), nil
	}
	begun := q.m.Now()
	// A write that a signal cuts short could land after the run has left the queue.
	places, err := q.amend(context.WithoutCancel(ctx), renewOrJoin)
	q.renewalFailed = err != nil
	if !IsRefusal(err) && !errors.Is(err, backends.ErrBusy) {
		q.sent = begun
	}
	if err != nil {
		return err
	}
	q.renewed = begun
	q.setPlaces(places)
	return nil
}

// refusal returns why a newcomer cannot join the places, if it cannot.
func (q *Member) refusal(places []notes.Place, own notes.Place, pauses []notes.Pause) error {
	most := mostWaiters
	if q.isLocal() {
		most = mostLocalWaiters
	}
	places = withoutPaused(places, own, pauses)
	ofSameJob := slices.DeleteFunc(slices.Clone(places), func(p notes.Place) bool { return p.For != own.For || p.Shared != own.Shared })
	switch limit := q.options.MaxWaiting; {
	case limit > 0 && len(ofSameJob) >= limit:
		return ErrEnoughWaiting
	case limit == 0 && len(places) >= most:
		return &OverLimitError{q.options.Name, len(places)}
	}
	return nil
}

// Leave gives up the place, and wakes the waiter behind. If it fails, the place lapses.
func (q *Member) Leave(ctx context.Context) error {
	q.stopWatching()
	if !q.sent.IsZero() {
		run := q.own.Run
		remove := func(places []notes.Place) ([]notes.Place, error) {
			return slices.DeleteFunc(places, func(p notes.Place) bool { return p.Run == run }), nil
		}
		if _, err := q.amend(ctx, remove); err != nil {
			return err
		}
		q.sent = time.Time{}
	}
	if q.stopShowing != nil {
		q.stopShowing()
		q.stopShowing = nil
	}
	return nil
}

// amend changes the places that count, and drops the others. It returns the places as they are then.
func (q *Member) amend(
	ctx context.Context, change func([]notes.Place) ([]notes.Place, error),
) ([]notes.Place, error) {
	last := q.reading // a copy, since the write may be left behind
	write := func(ctx context.Context) ([]notes.Place, error) {
		var stored notes.Queue
		rewrite := func(text []byte) (_ []byte, err error) {
			stored, err = last.decode(backends.Note{Text: text})
			if err != nil {
				return nil, err
			}
			stored.Places, err = change(withoutDead(q.m, stored.Places, checkedFirst))
			if err != nil {
				return nil, err
			}
			return stored.Encode()
		}
		key := backends.NoteKey{Name: q.options.Name, Kind: backends.QueueNote}
		err := q.backend.Amend(ctx, backends.Amendment{Key: key, Change: rewrite})
		return stored.Places, err
	}
	return system.Bounded(ctx, q.m, system.StoreTime, write)
}
