//go:build linux

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

const (
	hostsPerLane = 3
	shortLease   = 4 * time.Second
	window       = time.Second
	grace        = 300 * time.Millisecond
)

// work is a job. It journals from its second generation and ignores TERM, the hardest kind to stop.
// Its arguments are its ID, how many steps it takes, and the seconds that each lasts.
const work = `trap '' TERM; exec 5<>silence
tick() { echo "$0 ${EPOCHREALTIME/./} $RUNLOCK_SLOT" >>journal; }
(tick; for ((i = 0; i < $1; i++)); do read -t $2 -u 5; tick; done) &
[ $1 -lt 10 ] || echo $$ >shell; wait`

// A link is what a host reaches the lock through.
type link interface {
	Cut()
	Restore()
}

type host struct {
	flags []string
	link  link
}

// A lane is one lock, the hosts that contend for it, and what has happened to them.
type lane struct {
	*testing.T
	binary, name, dir string
	hosts             []host
	kinds             []faultKind
	random            *rand.Rand
	storesNothing     bool // so only -w and --slots can be used
	hasReaders        bool // in place of --slots

	injecting sync.RWMutex
	finished  atomic.Int64
	latest    atomic.Pointer[attempt]
	mu        sync.Mutex
	history
}

// An attempt is one runlock.
type attempt struct {
	id           string
	flags        []string
	cmd          *exec.Cmd
	stderr       strings.Builder
	began, ended time.Time
	status       int
}

func (l *lane) soak(runs, faults int) report {
	ctx, cancel := context.WithCancel(l.Context())
	var hosts sync.WaitGroup
	defer hosts.Wait()
	defer cancel()
	for _, h := range l.hosts {
		random := rand.New(rand.NewPCG(l.random.Uint64(), 0))
		hosts.Go(func() { l.contend(ctx, h, random) })
	}
	l.random.Shuffle(len(l.kinds), func(i, j int) { l.kinds[i], l.kinds[j] = l.kinds[j], l.kinds[i] })
	for i := 0; i <= faults; i++ {
		due := int64(runs * (i + 1) / (faults + 1))
		// At least one more run, which shows that the last fault left the lock usable.
		due = max(due, l.finished.Load()+1)
		l.awaitRuns(due)
		if i < faults {
			l.inject(l.kinds[i%len(l.kinds)], l.random.IntN(len(l.hosts)))
		}
	}
	cancel()
	hosts.Wait()
	return l.check(bed.Read(l.dir + "/journal"))
}

// awaitRuns limits the time for each run and not for all, which a busy machine would exceed.
func (l *lane) awaitRuns(due int64) {
	for seen := l.finished.Load(); seen < due; seen = l.finished.Load() {
		bed.Await(l, "more runs; the lock is stuck", func() bool { return l.finished.Load() > seen })
	}
}

// contend starts short jobs one after another. Some wait and some skip, and a few have the flags that meet badly.
func (l *lane) contend(ctx context.Context, h host, random *rand.Rand) {
	for ctx.Err() == nil {
		flags := []string{"-w", []string{"0", "0.3", "2"}[random.IntN(3)]}
		switch n := random.IntN(10); {
		case n < 2 && l.hasReaders:
			flags = append(flags, "-s")
		case n == 6 && l.hasReaders:
			flags = append(flags, "--with-shared")
		case n == 7 && l.hasReaders:
			flags = append(flags, "--with")
		case n < 2:
			flags = append(flags, "--slots", "2")
		case l.storesNothing:
		case n < 4:
			flags = append(flags, "--once-per", window.String())
		case n == 5:
			flags = []string{"-w", "2", "--max-waiting", "1", "--label", "trigger"}
		case n == 4 && l.injecting.TryRLock(): // it would end the victim of a fault too soon
			l.await(l.start(h, append(flags, "--replace"), 1, 2*time.Millisecond))
			l.injecting.RUnlock()
		}
		a := l.start(h, flags, 1+random.IntN(3), 2*time.Millisecond)
		l.latest.Store(a)
		l.await(a)
		time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
	}
}

// start takes flags that end in --with or --with-shared for a run that has a name of its own, and needs the lane's.
func (l *lane) start(h host, flags []string, steps int, step time.Duration) *attempt {
	id := bed.Unique("run")
	name := []string{"-n", l.name}
	if strings.HasPrefix(flags[len(flags)-1], "--with") {
		name = []string{l.name, "-n", fmt.Sprint(l.name, "-", id[len(id)-1]%3)}
	}
	return l.launch(&attempt{id: id, flags: flags}, slices.Concat(h.flags, flags, name, []string{
		"-E", fmt.Sprint(skipped), "--lease", l.lease.String(), "--grace", grace.String(),
		"bash", "-c", work, id, fmt.Sprint(steps), fmt.Sprint(step.Seconds()),
	}))
}

func (l *lane) launch(a *attempt, args []string) *attempt {
	a.cmd, a.began = bed.Command(append([]string{l.binary}, args...)...), time.Now()
	a.cmd.Dir, a.cmd.Stderr = l.dir, &a.stderr
	if err := a.cmd.Start(); err != nil {
		l.Error(err)
	}
	return a
}

func (l *lane) await(a *attempt) {
	_ = a.cmd.Wait()
	a.ended, a.status = time.Now(), a.cmd.ProcessState.ExitCode()
	if a.status == 0 && a.flags != nil {
		l.finished.Add(1)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.attempts = append(l.attempts, a)
}
