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
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/system"
)

const (
	// defaultTerm is that of a place on a backend whose locks have no lease.
	defaultTerm = 30 * time.Second
	// pollPerPlace is how much less often a waiter looks for each run that is ahead of it.
	pollPerPlace = 100 * time.Millisecond
	// checkedOnReading keeps hundreds of waiters from each looking up the processes of all others.
	// A write checks all.
	checkedOnReading = 8
)

// ErrFull means that as many runs wait already as the newcomer allows.
var ErrFull = errors.New("enough runs are waiting already")

// Alive reports whether a place still counts. One that is dated far ahead does not, or a wrong
// clock could make it last for years.
func Alive(m system.Machine, p notes.Place) bool {
	return m.Wall().Sub(p.Renewed).Abs() < p.Term && !m.ProcessEnded(p.ProcessID)
}

// Options describe a waiter.
type Options struct {
	Name        string
	Run         backends.RunID
	Label       string
	Slots       int
	IgnorePause bool
	// MaxWaiting is how many may wait, this one included. Zero is any number.
	MaxWaiting int
}

// A Member is one run's view of a queue, and its place in it once it has joined.
type Member struct {
	m       system.Machine
	backend backends.Backend
	options Options
	own     notes.Place

	// What it saw last, and when.
	places []notes.Place
	pauses []notes.Pause
	seen   time.Time

	sent    time.Time // when the last write of the place that may have landed was sent; zero once it is removed
	renewed time.Time // when the last answered one was sent
}

// NewMember does no I/O.
func NewMember(m system.Machine, backend backends.Backend, options Options) *Member {
	self := m.Self()
	waiter := notes.Waiter{
		Run:   options.Run,
		Host:  self.Host,
		User:  self.User,
		PID:   self.PID,
		Label: options.Label,
		Since: m.Wall().UTC(),
	}
	own := notes.Place{
		Waiter:      waiter,
		Slots:       options.Slots,
		IgnorePause: options.IgnorePause,
		Term:        cmp.Or(backend.Terms().Lease, defaultTerm),
	}
	return &Member{m: m, backend: backend, options: options, own: own}
}

// Joined reports whether the run has had a place.
func (q *Member) Joined() bool { return !q.renewed.IsZero() }

// HasPlace reports whether the run has a place that has not lapsed.
func (q *Member) HasPlace() bool { return q.m.Since(q.renewed) < q.own.Term }

// Lapses returns how much longer the run's place may count for others, whose clocks may differ a little.
func (q *Member) Lapses() time.Duration { return q.own.Term + q.own.Term/20 - q.m.Since(q.sent) }

// See takes in a reading of the queue, and of the lock's pauses.
func (q *Member) See(note backends.Note, pauses []notes.Pause) error {
	stored, err := notes.DecodeQueue(note)
	if err != nil {
		return err
	}
	q.pauses = pauses
	paused := len(stored.Places) - len(withoutPaused(stored.Places, q.own, pauses))
	q.places, q.seen = withoutDead(q.m, stored.Places, paused+checkedOnReading), q.m.Now()
	return nil
}

// withoutDead checks the places until it has found the given number alive, and keeps the rest.
func withoutDead(m system.Machine, places []notes.Place, enough int) (alive []notes.Place) {
	for _, p := range places {
		if len(alive) >= enough || Alive(m, p) {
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
	inFront := q.places
	if i := indexOf(q.places, q.own.Run); i >= 0 {
		inFront = q.places[:i]
	}
	return withoutPaused(inFront, q.own, q.pauses)
}

// withoutPaused leaves out the waiters that are held by a pause which does not hold the given one.
func withoutPaused(places []notes.Place, own notes.Place, pauses []notes.Pause) []notes.Place {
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

// Poll returns how long the run may go without a look. It is zero if nobody is ahead.
func (q *Member) Poll() time.Duration {
	return min(time.Duration(len(q.Ahead()))*pollPerPlace, q.own.Term/10)
}

// RenewalDue returns how soon the place must be renewed. A renewal after a quarter of the term, a poll
// and an outage of half the term still end before the term does.
func (q *Member) RenewalDue() time.Duration { return q.own.Term/4 - q.m.Since(q.renewed) }

// JoinOrRenew takes a place, or renews it if that is due. A run that has lost its place goes to the end.
// It returns [backends.ErrBusy] if others kept it from writing, and [ErrFull] only to a run that never
// had a place.
func (q *Member) JoinOrRenew(ctx context.Context) error {
	if q.Joined() && q.RenewalDue() > 0 && indexOf(q.places, q.own.Run) >= 0 {
		return nil
	}
	own, pauses := q.own, q.pauses // copies, since the write may be left behind
	own.ProcessID, own.Renewed = q.m.ProcessID(), q.m.Wall().UTC()
	limited := q.options.MaxWaiting > 0 && !q.Joined()
	renewOrJoin := func(places []notes.Place) ([]notes.Place, error) {
		if i := indexOf(places, own.Run); i >= 0 {
			places[i] = own
			return places, nil
		}
		if limited && len(withoutPaused(places, own, pauses)) >= q.options.MaxWaiting {
			return nil, ErrFull
		}
		return append(places, own), nil
	}
	begun := q.m.Now()
	// A write that a signal cuts short could land after the run has left the queue.
	places, err := q.amend(context.WithoutCancel(ctx), renewOrJoin)
	if !errors.Is(err, ErrFull) && !errors.Is(err, backends.ErrBusy) {
		q.sent = begun
	}
	if err != nil {
		return err
	}
	q.renewed = begun
	q.places, q.seen = places, q.m.Now()
	return nil
}

// Leave gives up the place. If that fails, it lapses.
func (q *Member) Leave(ctx context.Context) error {
	if q.sent.IsZero() {
		return nil
	}
	run := q.own.Run
	_, err := q.amend(ctx, func(places []notes.Place) ([]notes.Place, error) {
		return slices.DeleteFunc(places, func(p notes.Place) bool { return p.Run == run }), nil
	})
	if err == nil {
		q.sent = time.Time{}
	}
	return err
}

// amend changes the places that count, and drops the others. It returns the places as they are then.
func (q *Member) amend(
	ctx context.Context, change func([]notes.Place) ([]notes.Place, error),
) ([]notes.Place, error) {
	write := func(ctx context.Context) ([]notes.Place, error) {
		var stored notes.Queue
		rewrite := func(text []byte) (_ []byte, err error) {
			stored, err = notes.DecodeQueue(backends.Note{Text: text})
			if err != nil {
				return nil, err
			}
			stored.Places, err = change(withoutDead(q.m, stored.Places, len(stored.Places)))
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
