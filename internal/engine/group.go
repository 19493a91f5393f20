package engine

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// group is the values of one key in one window, and how far their trigger is.
type group struct {
	stateKey string
	key      []byte
	window   window.Window
	custom   []byte // the window's encoding, if it is a custom one

	values bag
	// pending counts the elements since the last pane, and time is the next pane's timestamp.
	pending int64
	time    window.Time
	// panes counts the panes so far, and settled those that were not early.
	panes, settled int64
	trigger        []window.TriggerState

	ended bool // the watermark has passed the window's end, and the trigger has been told
	// onTime is set while the next pane has elements that came before the window's end.
	onTime bool

	hold   window.Time // watermark.NoHold if the group holds nothing
	holdID uint64
	alarm  window.Time // window.MaxTime if the trigger waits for no processing time

	stored, gone, unjudged bool
}

func (g *group) closed() bool { return g.trigger[0].Finished }

const (
	groupEnded = 1 << iota
	groupOnTime
	groupHolds
	groupHasAlarm
	groupHasTrigger
	groupIsCustom
)

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

func (g *group) encode(s *Slot) []byte {
	hasTrigger := len(g.trigger) > 1 || g.trigger[0] != window.TriggerState{}
	flags := flag(g.ended, groupEnded) | flag(g.onTime, groupOnTime) | flag(g.hold != watermark.NoHold, groupHolds) |
		flag(g.alarm != window.MaxTime, groupHasAlarm) | flag(hasTrigger, groupHasTrigger) | flag(g.custom != nil, groupIsCustom)
	b := g.values.store(s, append(make([]byte, 0, 24+min(len(g.values.tail), inlineTail)), flags), inlineTail)
	for _, n := range [...]int64{g.pending, int64(g.window.Last() - g.time), g.panes, g.settled} {
		b = binary.AppendVarint(b, n)
	}
	if flags&groupHolds != 0 {
		b = binary.AppendUvarint(binary.AppendVarint(b, int64(g.hold)), g.holdID)
	}
	if flags&groupHasAlarm != 0 {
		b = binary.AppendVarint(b, int64(g.alarm))
	}
	if hasTrigger {
		for _, t := range g.trigger {
			b = binary.AppendVarint(binary.AppendVarint(wire.AppendBool(b, t.Finished), t.Seen), int64(t.Due))
		}
	}
	if g.custom != nil {
		b = wire.AppendBytes(b, g.custom)
	}
	if wire.IsLong(g.key) {
		b = append(b, g.key...)
	}
	return b
}

// decode fills a new group, whose window and trigger states are set, from its stored value.
func (g *group) decode(stored []byte) error {
	r := wire.NewReader(stored)
	flags := r.Byte()
	g.stored, g.ended, g.onTime, g.values = true, flags&groupEnded != 0, flags&groupOnTime != 0, readBag(&r)
	g.pending, g.time, g.panes, g.settled = r.Varint(), g.window.Last()-window.Time(r.Varint()), r.Varint(), r.Varint()
	if flags&groupHolds != 0 {
		g.hold, g.holdID = window.Time(r.Varint()), r.Uvarint()
	}
	if flags&groupHasAlarm != 0 {
		g.alarm = window.Time(r.Varint())
	}
	for i := 0; flags&groupHasTrigger != 0 && i < len(g.trigger); i++ {
		g.trigger[i] = window.TriggerState{Finished: r.Bool(), Seen: r.Varint(), Due: window.Time(r.Varint())}
	}
	if flags&groupIsCustom != 0 {
		g.custom = r.Bytes()
	}
	if r.More() {
		g.key = r.Rest()
	}
	if r.Err() != nil {
		return damaged("group", r.Err())
	}
	return nil
}
