package conformance

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/internal/test/bed"
	"runlock/internal/test/contract"
)

func (s *site) mostWaiters() int {
	if slices.Contains(s.abilities, contract.Expiry) {
		return 100
	}
	return 500
}

// fillQueue stores the places of waiters on another host.
func (s *site) fillQueue(waiters int) {
	var queue notes.Queue
	for i := range waiters {
		waiter := notes.Waiter{Run: backends.RunID(fmt.Sprintf("%016x", i)), Host: "elsewhere", Since: time.Now()}
		queue.Places = append(queue.Places, notes.Place{Waiter: waiter, Slots: 1, Renewed: time.Now(), Term: time.Hour})
	}
	text, err := queue.Encode()
	bed.Must(s, err)
	s.setNote(backends.QueueNote, string(text))
}

func TestQueueHasALimit(t *testing.T) {
	conform(t, func(s *site) {
		s = s.with(bed.StaticBinary(s))
		most := s.mostWaiters()
		s.hold(bed.Simple, patient...)
		s.fillQueue(most - 1)
		s.queue("true")
		s.run("-w", "forever", "-q", "-E", "0", "true").Complained(125, fmt.Sprint(most, " runs wait"), "--max-waiting")
		if skips := s.status().Lock("running").Skips; skips != 1 {
			s.Errorf("status counts %d runs that did not get the lock", skips)
		}
		s.run("true").Silent(0)
		s.run("-w", "forever", "--max-waiting", fmt.Sprint(most), "true").Silent(0)
		s.queue("--max-waiting", fmt.Sprint(most+1), "true")
	})
}

func TestSlow_PileOfWaitersRunsInOrderOnFewConnections(t *testing.T) {
	conformAlone(t, func(s *site) {
		s = s.with(bed.StaticBinary(s))
		_, job := s.hold(bed.Simple, patient...)
		var waiters []*bed.Process
		var labels []string
		for i := range 100 {
			labels = append(labels, fmt.Sprint(i))
			waiters = append(waiters, s.queue(append(patient, "--label", labels[i], "true")...))
		}
		if s.connections != nil {
			bed.Await(s, "those far back to disconnect", func() bool { return s.connections() <= 30 })
			for range 20 {
				if n := s.connections(); n > 30 {
					s.Fatalf("the pile has %d connections again", n)
				}
			}
		}
		job.Release()
		for _, waiter := range waiters {
			waiter.Wait().Exited(0)
		}
		s.ranInOrder(nil, labels)
	})
}
