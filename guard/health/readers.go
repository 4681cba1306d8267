package health

import (
	"slices"

	"runlock/backends"
	"runlock/guard/notes"
)

// showGuests names the job of each guest that holds a slot. Where one has left its record, it puts the
// slot's last own run in its place, if the history has been read that far.
func (r *Report) showGuests(h *notes.History) {
	for i := range r.Slots {
		s := &r.Slots[i]
		if s.Record == nil || h.GuestOf(*s.Record) == "" {
			continue
		}
		r.hasGuests = true
		if s.Recorded {
			s.For = h.GuestOf(*s.Record)
			continue
		}
		r.leftByGuests = append(r.leftByGuests, s.Slot)
		s.Record, s.RecordErr, s.Label = nil, backends.ErrNoRecord, ""
	}
	for e := range h.Entries() {
		i := slices.IndexFunc(r.Slots, func(s backends.LockStatus) bool { return s.Slot == e.Slot })
		if slices.Contains(r.leftByGuests, e.Slot) && r.Slots[i].Record == nil {
			run := e.PastRun(r.Name)
			r.Slots[i].Record, r.Slots[i].RecordErr, r.Slots[i].Label = &run.Record, nil, run.Label
		}
	}
}

// dropIdleReaders leaves the readers that run, and the one that has started last. It also drops a slot 1
// that only readers have used.
func (r *Report) dropIdleReaders() {
	if !slices.ContainsFunc(r.Slots, backends.LockStatus.IsReader) {
		return
	}
	var latest backends.LockStatus
	for _, s := range r.Slots {
		if s.IsReader() && s.Who().Started.After(latest.Who().Started) {
			latest = s
		}
	}
	r.Slots = slices.DeleteFunc(r.Slots, func(s backends.LockStatus) bool {
		if s.Held || cannotRead(s) {
			return false
		}
		return s.Record == nil || s.IsReader() && s.Slot != latest.Slot
	})
	if len(r.Slots) == 0 {
		r.Slots = []backends.LockStatus{{Key: backends.Key{Name: r.Name, Slot: 1}, RecordErr: backends.ErrNoRecord}}
	}
}
