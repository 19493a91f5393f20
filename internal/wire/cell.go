package wire

import "github.com/weirstream/weir/internal/model/window"

// CellKey is the key of a KeyedBag of user state.
//
// It starts with the window, so that expired state is the first. A value or a bag in
// the global window never expires, and is in a space that is cheaper to look up.
type CellKey struct {
	Operator uint32
	Window   window.Window
	Key      UserKey
	// State is the id that the user has given the state.
	State string
	// HasEntry is set for a map, a set or an ordered list, which has a bag for each Entry.
	HasEntry bool
	Entry    UserKey
}

// Append appends the key.
func (k *CellKey) Append(dst []byte) []byte {
	if k.HasEntry {
		return k.Entry.appendTo(k.appendOrdered(dst))
	}
	if k.Window != window.Global {
		return k.appendOrdered(dst)
	}
	return AppendBytes(k.Key.appendTo(SpaceGlobalUser.appendPrefix(dst, k.Operator, k.room())), k.State)
}

func (k *CellKey) room() int { return k.Key.room() + 2 + len(k.State) + k.Entry.room() }

func (k *CellKey) appendOrdered(dst []byte) []byte {
	dst = appendWindow(SpaceUser.appendPrefix(dst, k.Operator, windowSize+k.room()), k.Window)
	return AppendBytes(k.Key.appendTo(dst), k.State)
}

// Entries returns the bounds of the keys of all the state's entries, which all start with lo.
func (k *CellKey) Entries() (lo, hi []byte) {
	lo = k.appendOrdered(nil)
	return lo, After(lo)
}

// ParseCellKey reads a CellKey.
func ParseCellKey(key []byte) (CellKey, error) {
	r := NewReader(key)
	if len(key) > 0 && Space(key[0]) == SpaceGlobalUser {
		k := CellKey{Operator: r.prefix(SpaceGlobalUser), Window: window.Global, Key: r.userKey(), State: string(r.Bytes())}
		return k, r.damage("key")
	}
	k := CellKey{Operator: r.prefix(SpaceUser), Window: r.window(), Key: r.userKey(), State: string(r.Bytes())}
	if r.More() {
		k.HasEntry, k.Entry = true, r.userKey()
	}
	return k, r.damage("key")
}

// SortKey is the entry of an ordered list, whose bytes sort as the numbers do.
type SortKey int64

// Append appends the entry's bytes.
func (k SortKey) Append(dst []byte) []byte { return appendTime(dst, window.Time(k)) }

// ParseSortKey reads a SortKey.
func ParseSortKey(entry []byte) (SortKey, error) {
	r := NewReader(entry)
	k := SortKey(r.time())
	return k, r.damage("sort key")
}
