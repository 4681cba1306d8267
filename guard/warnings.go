package guard

import "runlock/guard/event"

// passOnWarnings keeps a skip quiet: only a run that starts its job gets more than the minor warnings.
func (r *run) passOnWarnings(jobStarts bool) {
	if r.warned {
		return
	}
	r.warned = true
	for _, warning := range r.backend.Warnings() {
		if jobStarts || warning.Minor {
			r.Observe(event.Event{Step: event.Warned, Warning: warning})
		}
	}
}
