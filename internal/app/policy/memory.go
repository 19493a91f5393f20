package policy

const (
	// allBudgets is what the epochs of all slots may write together.
	allBudgets     = 64 << 20
	smallestBudget = 1 << 20
	// An epoch's state changes are in memory twice while it commits, so a lone slot does not take all.
	largestBudget = 20 << 20

	allCaches     = 32 << 20
	smallestCache = 4 << 20

	// InboxLimit is the backlog of one inbox, in bytes, at which all sources pause.
	InboxLimit = 128 << 20
)

// EpochBudget is the size in bytes at which an epoch ends early, in an application with so many slots.
func EpochBudget(slots int) int { return min(max(allBudgets/slots, smallestBudget), largestBudget) }

// CacheBytes is the state that one slot keeps in memory, in an application with so many slots.
func CacheBytes(slots int) int { return max(allCaches/slots, smallestCache) }
