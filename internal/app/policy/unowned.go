package policy

import (
	"slices"
	"time"
)

// Unowned has, for each slot that is in a copy's local store and is not the copy's, since when that has been so.
type Unowned map[int]time.Time

// UnownedGrace is how long a copy keeps the files of such a slot, which often comes back soon while copies restart.
func UnownedGrace(sessionTimeout time.Duration) time.Duration { return 2 * sessionTimeout }

// Holdings is what a copy has at one time.
type Holdings struct {
	// Owned includes the slots that the copy follows.
	Stored, Owned []int
	// Member is set while the copy is in the group. One that is cut off owns nothing, but its slots need not have moved.
	Member bool
}

// Due notes what the copy has now, and returns the slots whose files should go.
func (u Unowned) Due(h Holdings, now time.Time, grace time.Duration) (due []int) {
	for slot := range u {
		if !h.Member || slices.Contains(h.Owned, slot) || !slices.Contains(h.Stored, slot) {
			delete(u, slot)
		}
	}
	for _, slot := range h.Stored {
		if !h.Member || slices.Contains(h.Owned, slot) {
			continue
		}
		if since, seen := u[slot]; !seen {
			u[slot] = now
		} else if now.Sub(since) >= grace {
			due = append(due, slot)
		}
	}
	return due
}
