package stored

import (
	"crypto/sha256"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// ParkedTags keeps the tags of elements that an operator will get back later, and that have no
// room for a tag themselves. It finds a tag by the element's bytes: equal elements can swap tags.
type ParkedTags struct {
	state    *state.View
	operator uint32
}

// NewParkedTags opens the parked tags of an operator.
func NewParkedTags(view *state.View, operator uint32) ParkedTags { return ParkedTags{view, operator} }

func (p ParkedTags) keyOf(elem [sha256.Size]byte, level int64) []byte {
	return wire.ParkedKey(p.operator, elem, level).Append(nil)
}

// Park keeps the tag of an element, if it is a known one.
func (p ParkedTags) Park(elem []byte, tag wire.PaneTag) error {
	if !tag.Known() {
		return nil
	}
	digest, parked := sha256.Sum256(elem), wire.Parked{Tag: tag}
	top := p.keyOf(digest, 0)
	if value := p.state.Get(top); value != nil {
		under, err := wire.ParseParked(value)
		if err != nil {
			return err
		}
		parked.Below = under.Below + 1
		p.state.Insert(p.keyOf(digest, parked.Below), value)
		p.state.Put(top, parked.Append(nil))
		return nil
	}
	p.state.Insert(top, parked.Append(nil))
	return nil
}

// Claim returns and forgets a tag that was parked for the element, or returns one that is not known.
func (p ParkedTags) Claim(elem []byte) (wire.PaneTag, error) {
	digest := sha256.Sum256(elem)
	top := p.keyOf(digest, 0)
	value := p.state.Peek(top)
	if value == nil {
		return wire.PaneTag{}, nil
	}
	parked, err := wire.ParseParked(value)
	if parked.Below == 0 {
		p.state.Delete(top)
	} else {
		next := p.keyOf(digest, parked.Below)
		p.state.Put(top, p.state.Peek(next))
		p.state.Delete(next)
	}
	return parked.Tag, err
}
