package wire

import "github.com/weirstream/weir/internal/model/window"

// SideKey is the key of a KeyedBag of a side input's values.
type SideKey struct {
	// Operator is the side input's broadcast.
	Operator uint32
	Window   window.Window
	// HasKey is set if values are looked up or replaced by key, so that there is a bag for each Key.
	HasKey bool
	Key    UserKey
}

// Append appends the key.
func (k SideKey) Append(dst []byte) []byte {
	dst = appendWindow(SpaceSide.appendPrefix(dst, k.Operator, windowSize+k.Key.room()), k.Window)
	if k.HasKey {
		dst = k.Key.appendTo(dst)
	}
	return dst
}

// ParseSideKey reads a SideKey.
func ParseSideKey(key []byte) (SideKey, error) {
	r := NewReader(key)
	k := SideKey{Operator: r.prefix(SpaceSide), Window: r.window()}
	if r.More() {
		k.HasKey, k.Key = true, r.userKey()
	}
	return k, r.damage("key")
}

// WaitingKey is the key of a Waiting. The hold of its elements has the same id.
type WaitingKey struct {
	Operator uint32
	Window   window.Window
	ID       uint64
}

// Append appends the key.
func (k WaitingKey) Append(dst []byte) []byte {
	return appendID(appendWindow(SpaceWaiting.appendPrefix(dst, k.Operator, windowSize+idSize), k.Window), k.ID)
}

// ParseWaitingKey reads a WaitingKey.
func ParseWaitingKey(key []byte) (WaitingKey, error) {
	r := NewReader(key)
	k := WaitingKey{r.prefix(SpaceWaiting), r.window(), r.Uint64()}
	return k, r.damage("key")
}

// Waiting is a batch of main input, all of one window, that waits for its side inputs.
type Waiting struct {
	// Earliest is the time at which the batch holds the watermark.
	Earliest window.Time
	elements []byte // each after its length
}

// Add copies an element to the end of the batch.
func (w *Waiting) Add(elem []byte) { w.elements = AppendBytes(w.elements, elem) }

// Empty reports whether the batch has no element.
func (w Waiting) Empty() bool { return len(w.elements) == 0 }

// Cut returns the first element, and the batch without it.
func (w Waiting) Cut() (elem []byte, rest Waiting, err error) {
	r := NewReader(w.elements)
	elem = r.Bytes()
	rest = Waiting{w.Earliest, r.Rest()}
	return elem, rest, r.damage("waiting elements")
}

// Append appends the value.
func (w Waiting) Append(dst []byte) []byte {
	return append(appendTime(orNew(dst, timeSize+len(w.elements)), w.Earliest), w.elements...)
}

// ParseWaiting reads a Waiting. Cut checks each element's length.
func ParseWaiting(value []byte) (Waiting, error) {
	r := NewReader(value)
	w := Waiting{r.time(), r.Rest()}
	return w, r.damage("waiting elements")
}
