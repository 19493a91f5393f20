package wire

import (
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/internal/model/window"
)

// GroupDigest stands for one key and window of one grouping. The zero value is no group.
type GroupDigest [2]uint64

// DigestOf returns a group's digest, of 127 bits.
func DigestOf(group GroupKey) GroupDigest {
	sum := sha256.Sum256(group.Append(nil))
	return GroupDigest{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:]) >> 1}
}

func (d GroupDigest) appendTo(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, d[0]), d[1])
}

// PaneTag says which pane of which group an element was made from.
type PaneTag struct {
	Group GroupDigest
	Index int64
}

// Known reports whether the tag names a group.
func (t PaneTag) Known() bool { return t.Group != GroupDigest{} }

// Header returns the timestamp and the pane that carry the tag to a side input. No step sees those
// of a side input's elements, and a copy that knows no tags reads only the index, which is unchanged.
func (t PaneTag) Header() (window.Time, window.Pane) {
	return window.Time(t.Group[0]), window.Pane{Timing: window.Late, Index: t.Index, NonSpeculativeIndex: int64(t.Group[1]) | math.MinInt64}
}

// TagIn undoes Header. If the element has an ordinary header, the tag has only its pane's index.
func TagIn(at window.Time, pane window.Pane) (tag PaneTag, tagged bool) {
	tag.Index, tagged = pane.Index, pane.Timing == window.Late && pane.NonSpeculativeIndex < 0
	if tagged {
		tag.Group = GroupDigest{uint64(at), uint64(pane.NonSpeculativeIndex & math.MaxInt64)}
	}
	return tag, tagged
}

// ShareKey is the key of a KeyedBag with the elements that a group's latest pane has given to a window of a side input.
// It has the window's end and a start that no window has, so it expires with the window but is not read with it.
// If the group has a share for each key of its elements, that is part.
func ShareKey(broadcast uint32, w window.Window, group GroupDigest, part []byte) SideKey {
	return SideKey{
		Operator: broadcast, Window: window.Window{Start: window.MaxTime, End: w.End},
		HasKey: true, Key: UserKey{Bytes: append(group.appendTo(appendTime(nil, w.Start)), part...)},
	}
}

// IsShare reports whether ShareKey has made the key.
func (k SideKey) IsShare() bool { return k.Window.Start == window.MaxTime }

// ParkedKey is the key of a Parked. Elements may be equal, so their tags form a stack: its top is at level 0, and the rest from 1 up.
func ParkedKey(operator uint32, elem [sha256.Size]byte, level int64) SideKey {
	return SideKey{Operator: operator, Window: window.Global, HasKey: true, Key: UserKey{Bytes: binary.AppendVarint(elem[:], level)}}
}

// Parked is the tag of an element that waits in state, or in its own slot's inbox. It is stored as a KeyedBag of one value.
type Parked struct {
	Tag PaneTag
	// Below is the number of tags under this one.
	Below int64
}

// Append appends the value.
func (p Parked) Append(dst []byte) []byte {
	tag := binary.AppendVarint(p.Tag.Group.appendTo(nil), p.Tag.Index)
	return KeyedBag{Values: Bag{Count: 1, Size: int64(len(tag)), Tail: tag}, Pane: p.Below}.Append(dst)
}

// ParseParked reads a Parked.
func ParseParked(value []byte) (Parked, error) {
	b, err := ParseKeyedBag(value)
	if err != nil {
		return Parked{}, err
	}
	r := NewReader(b.Values.Tail)
	p := Parked{PaneTag{GroupDigest{r.Uint64(), r.Uint64()}, r.Varint()}, b.Pane}
	return p, r.damage("tag of a pane")
}
