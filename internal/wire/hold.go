package wire

import "github.com/weirstream/weir/internal/model/window"

// HoldKey is a time that an operator's watermark must not pass. It has no value.
type HoldKey struct {
	Operator uint32
	Time     window.Time
	// ID tells holds of the same time apart.
	ID uint64
}

// HoldOf returns the key of a hold at t. Even the last possible time keeps the operator from finishing.
func HoldOf(operator uint32, t window.Time, id uint64) HoldKey {
	return HoldKey{operator, min(t, window.MaxTime-1), id}
}

// Append appends the key.
func (k HoldKey) Append(dst []byte) []byte {
	return appendID(appendTime(SpaceHold.appendPrefix(dst, k.Operator, timeSize+idSize), k.Time), k.ID)
}

// ParseHoldKey reads a HoldKey.
func ParseHoldKey(key []byte) (HoldKey, error) {
	r := NewReader(key)
	k := HoldKey{r.prefix(SpaceHold), r.time(), r.Uint64()}
	return k, r.damage("key")
}
