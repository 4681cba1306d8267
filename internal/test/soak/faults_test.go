//go:build linux

package soak

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"runlock/internal/test/bed"
)

// killOverlap is how long a job may take to die beside the next, with room for a busy machine.
const killOverlap = 250 * time.Millisecond

// A faultKind is something that can happen to a holder.
type faultKind struct {
	inject func(*victim)
	// overlap is how long after the fault the victim's job may work beside another.
	overlap time.Duration
	// anyRun has the fault hit the latest run wherever it is, and not a holder in mid-job.
	anyRun bool
	// outlastsLease has the victim's job go on until something stops it.
	outlastsLease bool
}

type victim struct {
	*attempt
	lane   *lane
	link   link
	shell  int
	host   int
	outage time.Duration
}

var (
	killRunlock  = faultKind{inject: killNine, overlap: killOverlap, outlastsLease: true}
	killAtRandom = faultKind{inject: killNine, overlap: killOverlap, anyRun: true}
	killShell    = faultKind{outlastsLease: true, inject: func(v *victim) { _ = syscall.Kill(v.shell, syscall.SIGKILL) }}
	killWaiter   = faultKind{inject: killFirstWaiter}
	pileUp       = faultKind{inject: addCrowd, outlastsLease: true}
	stall        = faultKind{inject: cutFor(0.25)}
	longStall    = faultKind{inject: cutFor(0.45)}
	cut          = faultKind{inject: cutFor(1.5), outlastsLease: true}
	stop         = faultKind{outlastsLease: true, inject: evict(func(l *lane, h host) *attempt {
		return l.launch(&attempt{id: bed.Unique("stop")}, slices.Concat([]string{"stop", l.name, "--lease", l.lease.String()}, h.flags))
	})}
	replace = faultKind{outlastsLease: true, inject: evict(func(l *lane, h host) *attempt {
		return l.start(h, []string{"--replace"}, 1, time.Millisecond)
	})}
)

// evict runs a command on some host, after which the victim's job must be gone.
func evict(start func(*lane, host) *attempt) func(*victim) {
	return func(v *victim) {
		l := v.lane
		a := start(l, l.hosts[l.random.IntN(len(l.hosts))])
		if l.await(a); a.status == 0 && bed.Alive(v.shell) {
			l.Errorf("%s succeeded, and the job of %s is still running", a.id, v.id)
		} else if a.status != 0 && a.status != stopped {
			l.Errorf("%s exited with %d: %s", a.id, a.status, &a.stderr)
		}
	}
}

func killNine(v *victim) { _ = v.cmd.Process.Kill() }

// killFirstWaiter puts a few runs in the queue behind the victim, and kills the first. The others must get their turn.
func killFirstWaiter(v *victim) {
	l := v.lane
	var waiters []*attempt
	for _, h := range l.hosts {
		waiters = append(waiters, l.start(h, []string{"-w", "forever"}, 1, time.Millisecond))
	}
	time.Sleep(time.Duration(l.random.Int64N(int64(l.lease / 10))))
	_ = waiters[0].cmd.Process.Kill()
	l.await(waiters[0])
	for _, a := range waiters[1:] {
		l.await(a)
		if a.status != 0 {
			l.Errorf("%s, behind a killed waiter, exited with %d: %s", a.id, a.status, &a.stderr)
		}
	}
}

// addCrowd puts so many runs behind the victim that most are far back. All must get their turn. Meanwhile a
// run that allows fewer waiters must skip.
func addCrowd(v *victim) {
	const crowd = 24
	l := v.lane
	var waiters []*attempt
	for i := range crowd {
		waiters = append(waiters, l.start(l.hosts[i%len(l.hosts)], []string{"-w", "forever"}, 1, time.Millisecond))
	}
	if !l.storesNothing {
		status := slices.Concat([]string{l.binary, "status", "--json", l.name}, l.hosts[0].flags)
		bed.Await(l, "the crowd to join the queue", func() bool {
			listed, _ := bed.Command(status...).Output()
			var locks []bed.Lock
			return json.Unmarshal(listed, &locks) == nil && len(locks) > 0 && len(locks[0].Waiting) >= crowd
		})
		over := l.start(l.hosts[0], []string{"-w", "forever", "--max-waiting", "4"}, 1, time.Millisecond)
		if l.await(over); over.status != skipped {
			l.Errorf("%s, over its limit of waiters, exited with %d: %s", over.id, over.status, &over.stderr)
		}
	}
	_ = syscall.Kill(v.shell, syscall.SIGKILL)
	for _, a := range waiters {
		l.await(a)
		if a.status != 0 {
			l.Errorf("%s, in a crowd of waiters, exited with %d: %s", a.id, a.status, &a.stderr)
		}
	}
}

func cutFor(leases float64) func(*victim) {
	return func(v *victim) {
		v.timeOutage(func() {
			v.link.Cut()
			time.Sleep(time.Duration(leases * float64(v.lane.lease)))
			v.link.Restore()
		})
	}
}

func (v *victim) timeOutage(outage func()) {
	begun := time.Now()
	outage()
	v.outage = time.Since(begun)
}

func (l *lane) inject(kind faultKind, host int) {
	h := l.hosts[host]
	l.injecting.Lock()
	defer l.injecting.Unlock()
	v := &victim{lane: l, link: h.link, host: host}
	if kind.anyRun {
		v.attempt = l.nextRun()
	} else {
		l.startHolder(v, h, kind.outlastsLease)
		defer l.await(v.attempt)
	}
	f := fault{kind: kind, victim: v.id, began: time.Now()}
	kind.inject(v)
	f.ended, f.outage = time.Now(), v.outage
	l.faults = append(l.faults, f)
}

// nextRun returns a run that is somewhere between its start and its release.
func (l *lane) nextRun() *attempt {
	last := l.latest.Load()
	for l.latest.Load() == last {
		time.Sleep(200 * time.Microsecond)
	}
	a := l.latest.Load()
	time.Sleep(time.Duration(l.random.IntN(8000)) * time.Microsecond)
	return a
}

func (l *lane) startHolder(v *victim, h host, long bool) {
	const step = 20 * time.Millisecond
	length := l.lease * 3 / 4
	if long {
		length = 3 * l.lease
	}
	_ = os.Remove(l.dir + "/shell")
	v.attempt = l.start(h, []string{"-w", "forever"}, int(length/step), step)
	bed.Await(l, "the victim's job; the lock is stuck", func() bool {
		v.shell, _ = strconv.Atoi(strings.TrimSpace(bed.Read(l.dir + "/shell")))
		return v.shell > 0
	})
	time.Sleep(time.Duration(l.random.Int64N(int64(l.lease / 5)))) // to any point between two heartbeats
}
