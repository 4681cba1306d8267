package lock

import (
	"slices"
	"sync"
	"time"

	"runlock/guard/system"
)

// A Group is the locks of one job. What happens to any of them happens to the job.
type Group struct {
	m       system.Machine
	losses  chan Loss
	changes chan struct{}

	mu           sync.Mutex
	keepers      []*Keeper
	hasKillTimer bool // see StartKillTimer
}

// NewGroup returns one that has room for so many locks.
func NewGroup(m system.Machine, locks int) *Group {
	const lossesPerLock = 2 // the loss itself, and the news that another holder has the lock
	return &Group{m: m, losses: make(chan Loss, locks*lossesPerLock), changes: make(chan struct{}, 1)}
}

func (g *Group) add(k *Keeper) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.keepers = append(g.keepers, k)
}

func (g *Group) members() []*Keeper {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.keepers
}

// Losses has a value when a lock is lost, and another if a new holder then gets it.
func (g *Group) Losses() <-chan Loss { return g.losses }

// Missing reports whether a lock has gone, and has not been taken again. That comes before any loss.
func (g *Group) Missing() bool { return slices.ContainsFunc(g.members(), (*Keeper).isMissing) }

// Changes has a value when Missing may have changed.
func (g *Group) Changes() <-chan struct{} { return g.changes }

// StartKillTimer covers the case that runlock is suspended, and so can stop no job. Until a keeper's LastCheck,
// the kernel then kills runlock, and with it the job, before any lease ends.
func (g *Group) StartKillTimer() {
	expires := slices.ContainsFunc(g.members(), func(k *Keeper) bool { return k.traits.Expires() })
	g.mu.Lock()
	g.hasKillTimer = expires
	g.mu.Unlock()
	g.resetKillTimer()
}

func (g *Group) resetKillTimer() {
	g.mu.Lock()
	hasKillTimer := g.hasKillTimer
	g.mu.Unlock()
	if !hasKillTimer {
		return
	}
	var awakeAt, killAt time.Time
	for _, k := range g.members() {
		renewed, _ := k.state()
		if due := renewed.Add(k.traits.KernelKillsAfter()); killAt.IsZero() || due.Before(killAt) {
			awakeAt, killAt = renewed.Add(k.traits.KillAfter()), due
		}
	}
	g.m.SetKillTimer(awakeAt, killAt)
}

func (g *Group) stopKillTimer() {
	g.mu.Lock()
	hasKillTimer := g.hasKillTimer
	g.hasKillTimer = false
	g.mu.Unlock()
	if hasKillTimer {
		g.m.StopKillTimer()
	}
}
