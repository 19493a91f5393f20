package process

import (
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/wire"
)

// followWatcher also hears which slots the process follows. The monitor is one.
type followWatcher interface {
	membershipWatcher
	Following([]wire.FollowedSlot)
}

// follows is which slots the group's leader has told the process to follow, and how far it is with each.
// It stands between the group's client, whose subscriber and watcher it is, and the followers.
type follows struct {
	followWatcher
	copy     string
	standbys int
	// stored returns the offsets of the slots that are on disk.
	stored func() map[int]int64
	log    *slog.Logger
	// changed has a value whenever there may be something new to do.
	changed chan struct{}

	mu       sync.Mutex
	followed map[int]*follow
	last     wire.Assignment
	// gone has the copies whose transactions are still to be ended.
	gone []string
}

// follow is one unbroken following of a slot. Its fields are guarded by the lock of follows.
type follow struct {
	wire.Holding
	unread int64
	// announced is set if the leader knows, or is about to hear, that it has caught up.
	announced bool
}

func newFollows(copyID string, standbys int, stored func() map[int]int64, watcher followWatcher, log *slog.Logger) *follows {
	return &follows{
		followWatcher: watcher, copy: copyID, standbys: standbys, stored: stored, log: log,
		changed: make(chan struct{}, 1), followed: map[int]*follow{},
	}
}

func (f *follows) subscription(owned []int32) wire.Subscription {
	held := map[int]wire.Holding{}
	for slot, offset := range f.stored() {
		held[slot] = wire.Holding{Slot: slot, Offset: offset}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for slot, at := range f.followed {
		at.Offset, at.announced = held[slot].Offset, at.CaughtUp
		held[slot] = at.Holding
	}
	s := wire.Subscription{Copy: f.copy, Standbys: f.standbys, Owners: f.last.Owners}
	for _, slot := range slices.Sorted(maps.Keys(held)) {
		if !slices.Contains(owned, int32(slot)) {
			s.Holdings = append(s.Holdings, held[slot])
		}
	}
	return s
}

// told begins what an assignment adds. What it drops ends only in Assigned, so
// that the process never seems ready between following a slot and restoring it.
func (f *follows) told(a wire.Assignment) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.last, f.gone = a, append(f.gone, a.Gone...)
	for _, wanted := range a.Follows {
		at := f.followed[wanted.Slot]
		if at == nil {
			at = &follow{Holding: wire.Holding{Slot: wanted.Slot}}
			f.followed[wanted.Slot] = at
		}
		switch {
		case wanted.Role == wire.Successor && at.Role != wire.Successor:
			f.log.Info("following a slot, to take it over once this copy has caught up", "slot", wanted.Slot)
		case wanted.Role == wire.Standby && at.Role != wire.Standby:
			f.log.Info("following a slot as its standby", "slot", wanted.Slot)
		}
		at.Role = wanted.Role
	}
	f.publish()
	f.notify()
}

// Assigned implements membershipWatcher.
func (f *follows) Assigned(slotCount int, slots []int32) {
	f.followWatcher.Assigned(slotCount, slots)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, slot := range slots {
		if at := f.followed[int(slot)]; at != nil {
			f.log.Info("taking over a slot that this copy has followed", "slot", slot, "standby", at.Role != wire.Successor, "caught_up", at.CaughtUp)
		}
	}
	maps.DeleteFunc(f.followed, func(slot int, _ *follow) bool {
		return !slices.ContainsFunc(f.last.Follows, func(wanted wire.Follow) bool { return wanted.Slot == slot })
	})
	f.publish()
	f.notify()
}

// reached is how a follower reports.
func (f *follows) reached(at *follow, unread int64, caughtUp bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if caughtUp && !at.CaughtUp {
		f.log.Info("caught up with a slot", "slot", at.Slot)
		f.notify()
	}
	at.unread, at.CaughtUp = max(unread, 0), caughtUp
	f.publish()
}

// due returns what there is to do: the slots to follow, the copies whose transactions
// to end, and whether to rejoin the group, which is the only way to tell the leader anything.
func (f *follows) due() (followed map[*follow]bool, gone []string, rejoin bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	followed = map[*follow]bool{}
	for _, at := range f.followed {
		followed[at] = true
		if at.CaughtUp && !at.announced {
			at.announced, rejoin = true, true
		}
	}
	gone, f.gone = f.gone, nil
	return followed, gone, rejoin
}

func (f *follows) slots() []int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.followed))
}

func (f *follows) publish() {
	all := make([]wire.FollowedSlot, 0, len(f.followed))
	for _, at := range f.followed {
		all = append(all, wire.FollowedSlot{Slot: at.Slot, Successor: at.Role == wire.Successor, CaughtUp: at.CaughtUp, Unread: at.unread})
	}
	slices.SortFunc(all, func(a, b wire.FollowedSlot) int { return a.Slot - b.Slot })
	f.Following(all)
}

func (f *follows) notify() {
	select {
	case f.changed <- struct{}{}:
	default:
	}
}
