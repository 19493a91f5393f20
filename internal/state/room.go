package state

// Room is the memory that a slot shares with the others of its process.
type Room interface {
	// CacheBytes is how much state the slot may cache now.
	CacheBytes() int
	// Reserve waits until the slot may work on an element of this size, which it then may until Release. The wait is bounded.
	Reserve(size int)
	Release()
}

// bulky is the size up to which an element needs no reservation, however little memory there is.
const bulky = 256 << 10

// Share makes the view follow a room, in place of its first limit.
func (v *View) Share(room Room) { v.room = room }

// Reserve must come before the slot makes copies of an element or a value. It may wait for other slots.
func (v *View) Reserve(size int) {
	if size > bulky && v.room != nil {
		v.reserved = true
		v.room.Reserve(size)
	}
}

// Reserved reports whether the slot has worked on something large since the last Rest.
func (v *View) Reserved() bool { return v.reserved }

// Rest ends the slot's reservation, and fits the cache to its room.
func (v *View) Rest() {
	if v.room == nil {
		return
	}
	if v.reserved {
		v.reserved = false
		v.room.Release()
	}
	if limit := v.room.CacheBytes(); limit != v.limit {
		v.limit, v.trimAt = limit, limit
		v.grow(0)
	}
}
