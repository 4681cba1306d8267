package conformance

import (
	"fmt"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

func TestSlotsAreNeverShared(t *testing.T) {
	conform(t, func(s *site) {
		journal := bed.Dir(s) + "/journal"
		line := fmt.Sprintf(`echo +$RUNLOCK_SLOT >>%s; sleep 0.1; echo -$RUNLOCK_SLOT >>%[1]s; echo ran`, journal)
		if ran := s.race(20, func(int) *bed.Process { return s.start("--slots", "3", "-w", "forever", "-c", line) }); ran != 20 {
			s.Fatalf("%d of 20 ran", ran)
		}
		busy := map[string]bool{"1": false, "2": false, "3": false}
		for _, entry := range strings.Fields(bed.Read(journal)) {
			slot, starting := entry[1:], entry[0] == '+'
			if was, known := busy[slot]; !known || was == starting {
				s.Fatalf("slot %s is unknown or shared: %q", slot, bed.Read(journal))
			}
			busy[slot] = starting
		}
	})
}
