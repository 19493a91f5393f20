package wire

import "github.com/weirstream/weir/internal/model/window"

// RestrictionKey is the key of a Restriction. The restriction's hold has the same id.
type RestrictionKey struct {
	Operator uint32
	// Due is a processing time.
	Due window.Time
	ID  uint64
	// Truncated is set if a drain has cut the restriction short, or one that it is the rest of.
	Truncated bool
}

// Append appends the key.
func (k RestrictionKey) Append(dst []byte) []byte {
	dst = appendID(appendTime(SpaceWork.appendPrefix(dst, k.Operator, timeSize+idSize), k.Due), k.ID)
	if k.Truncated {
		dst = AppendBool(dst, true)
	}
	return dst
}

// ParseRestrictionKey reads a RestrictionKey.
func ParseRestrictionKey(key []byte) (RestrictionKey, error) {
	r := NewReader(key)
	k := RestrictionKey{r.prefix(SpaceWork), r.time(), r.Uint64(), r.More()}
	if k.Truncated && !r.Bool() {
		r.fail()
	}
	return k, r.damage("restriction")
}

// Restriction is work that a splittable DoFn has still to do.
type Restriction struct {
	Hold window.Time
	// Element is the DoFn's input with its sized restriction, in one window.
	Element []byte
}

// Append appends the value.
func (w Restriction) Append(dst []byte) []byte {
	return append(appendTime(orNew(dst, timeSize+len(w.Element)), w.Hold), w.Element...)
}

// ParseRestriction reads a Restriction.
func ParseRestriction(value []byte) (Restriction, error) {
	r := NewReader(value)
	w := Restriction{r.time(), r.Rest()}
	return w, r.damage("restriction")
}
