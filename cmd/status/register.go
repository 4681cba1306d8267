package status

import (
	"fmt"

	"runlock/cmd/text"
	"runlock/guard/health"
)

// PrintRegistration prints the line of --register. It takes nil for a lock that stores nothing.
func PrintRegistration(name, where string, r *health.Report) {
	line := fmt.Sprintf("registered %q in %s; ", name, where)
	switch {
	case r == nil:
		line = fmt.Sprintf("checked %q, whose lock stores nothing", name)
	case describeExpectation(*r) == "":
		line += "no success is expected, so it is never late"
	case r.Due().IsZero():
		line += "its schedule is over"
	default:
		line += "a success is due by " + text.LocalTime(r.Due())
	}
	fmt.Println(text.Line(line))
}
