package policy

import "time"

const (
	// mostDirect is the most slots that tell each other their watermarks directly, which is quickest.
	mostDirect = 16
	// upgradeGrace leaves time for a copy of the first release to come back from a restart, or for an upgrade to be taken back.
	upgradeGrace = 10 * time.Minute
)

// Relays reports whether one of so many slots should send its watermarks through the hub, which shuts the first release out for good.
// The group has had no copy of that release for the time upgraded. inherited is set if one may have run the slot before.
func Relays(slots int, inherited bool, upgraded time.Duration) bool {
	return slots > mostDirect && (!inherited || !MayReturn(upgraded))
}

// MayReturn reports whether a group must still expect the first release, when it has had no copy of that for the time upgraded.
func MayReturn(upgraded time.Duration) bool { return upgraded < upgradeGrace }

// RelayInterval is the least time between two watermarks that are relayed to all slots. Each costs a record
// for every slot, so it grows with their number: by a commit interval for every 25, up to ten of those.
func RelayInterval(slots int, commitInterval time.Duration) time.Duration {
	return commitInterval * time.Duration(min(slots, 250)) / 25
}
