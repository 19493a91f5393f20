package engine

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// holds is a stored multiset of the times that an operator's watermark must not pass.
type holds struct {
	slot   *Slot
	prefix []byte
	// floor is never above the earliest hold. Searches start from it, and so do
	// not walk over the store's record of holds that were released long ago.
	floor window.Time
	exact bool
}

func newHolds(n *node) holds {
	return holds{slot: n.slot, prefix: wire.SpaceHold.Prefix(n.ID), floor: window.MinTime}
}

func (h *holds) key(t window.Time, id uint64) []byte {
	return binary.BigEndian.AppendUint64(wire.AppendTime(h.prefix, t), id)
}

// add holds the watermark at t, under an id that no other hold has. Even the
// last possible time keeps the operator from finishing.
func (h *holds) add(t window.Time, id uint64) {
	t = min(t, window.MaxTime-1)
	h.slot.State.Insert(h.key(t, id), nil)
	if t <= h.floor {
		h.floor, h.exact = t, true
	}
}

func (h *holds) release(t window.Time, id uint64) {
	t = min(t, window.MaxTime-1)
	h.slot.State.Delete(h.key(t, id))
	h.exact = h.exact && t != h.floor
}

// earliest returns the first hold, or watermark.NoHold.
func (h *holds) earliest() window.Time {
	if !h.exact {
		page := h.slot.State.Scan(h.key(h.floor, 0), wire.After(h.prefix), 1)
		h.floor, h.exact = watermark.NoHold, true
		if len(page) > 0 {
			r := wire.NewReader(page[0].Key[wire.PrefixSize:])
			h.floor = r.Time()
		}
	}
	return h.floor
}
