package schedule

import (
	"strings"
	"testing"
)

// A stored schedule has not passed the flag, so the limit must be in Parse.
func TestLongScheduleIsRefused(t *testing.T) {
	longest := strings.Repeat("0,", 507) + "10 * * * *"
	if _, err := Parse(longest); err != nil || len(longest) != maxBytes {
		t.Errorf("%d bytes give %v", len(longest), err)
	}
	if _, err := Parse("0," + longest); err == nil || !strings.Contains(err.Error(), "longer than 1 KiB") {
		t.Errorf("got %v", err)
	}
}
