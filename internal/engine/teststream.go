package engine

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// testStream plays a script, one event each time that the whole pipeline has come to rest.
//
// The slots find that out in rounds. A slot that has heard from all in one round,
// and has no work left, tells all whether it has sent anything since it last
// spoke. After a round in which none had, nothing is on its way anywhere. Every
// slot hears the same, so each then plays the next event on its own replica, and
// they share a clock without a coordinator.
type testStream struct {
	*node
	events []plan.Event

	played int
	clock  window.Time
	// sent and heard count rounds. A slot is at most one round ahead of another.
	sent, heard uint64
	rounds      [2]round
	changed     bool
}

// round is what has been heard so far in one round.
type round struct {
	slots int
	busy  bool
}

func newTestStream(n *node, spec *plan.TestStream) (*testStream, error) {
	op := &testStream{node: n, events: spec.Events, clock: window.MinTime}
	n.slot.script = op
	stored := n.slot.State.Get(wire.SpaceOperator.Prefix(n.ID))
	if stored == nil {
		return op, nil
	}
	r := wire.NewReader(stored)
	op.played, op.clock, op.sent, op.heard = min(int(r.Uvarint()), len(op.events)), window.Time(r.Varint()), r.Uvarint(), r.Uvarint()
	for i := range op.rounds {
		op.rounds[i] = round{slots: int(r.Uvarint()), busy: r.Bool()}
	}
	if n.slot.spoke = r.Bool(); r.Err() != nil || op.played < 0 {
		return nil, damaged("test stream", wire.ErrTruncated)
	}
	return op, nil
}

func (op *testStream) over() bool { return op.played == len(op.events) }

// now is the processing time. After the script it follows the wall clock again, once that has caught up.
func (op *testStream) now(wall window.Time) window.Time {
	if op.over() || op.clock == window.MinTime {
		return max(op.clock, wall)
	}
	return op.clock
}

// wallTime returns when the wall clock brings the processing time t.
func (op *testStream) wallTime(t window.Time) window.Time {
	switch {
	case t <= op.clock:
		return window.MinTime
	case op.over():
		return t
	}
	return window.MaxTime
}

func (*testStream) receive(int, []byte) error { return errNoInput }

func (op *testStream) advance(watermark.Mark) (window.Time, error) {
	switch {
	case op.played == 0:
		return window.MinTime, nil
	case op.over():
		return watermark.NoHold, nil
	}
	return op.events[op.played-1].Watermark, nil
}

// mustSpeak reports whether it is this slot's turn in a round.
func (op *testStream) mustSpeak() bool {
	return !op.over() && op.sent == op.heard && op.slot.wakeAt() > op.slot.wall
}

// speak follows everything else that the epoch sends.
func (op *testStream) speak() {
	s := op.slot
	if op.mustSpeak() {
		for _, p := range s.peers {
			p.out.Round(op.sent, s.spoke, s.now)
		}
		op.sent, s.spoke, op.changed = op.sent+1, false, true
	}
	if !op.changed && (!s.spoke || op.over()) {
		return
	}
	b := binary.AppendVarint(binary.AppendUvarint(nil, uint64(op.played)), int64(op.clock))
	b = binary.AppendUvarint(binary.AppendUvarint(b, op.sent), op.heard)
	for _, r := range op.rounds {
		b = wire.AppendBool(binary.AppendUvarint(b, uint64(r.slots)), r.busy)
	}
	s.State.Put(wire.SpaceOperator.Prefix(op.ID), wire.AppendBool(b, s.spoke))
	op.changed = false
}

// hear takes a slot's word. The event is played at once: the next record may be a faster slot's answer to it.
func (op *testStream) hear(f *wire.Frame) error {
	r := &op.rounds[f.Round%2]
	r.slots, r.busy, op.changed = r.slots+1, r.busy || f.Busy, true
	if f.Round == 0 {
		op.clock = max(op.clock, f.Clock)
	}
	if r.slots < op.slot.Slots {
		return nil
	}
	busy := r.busy
	if *r, op.heard = (round{}), op.heard+1; busy || op.over() {
		return nil
	}

	event := op.events[op.played]
	op.played, op.clock = op.played+1, min(op.clock.Add(event.Elapsed), window.MaxTime-1)
	op.slot.now = op.now(op.slot.wall)
	if !op.isHome() {
		return nil
	}
	for _, e := range event.Elements {
		header := op.Outputs[0].Windows.AppendHeader(nil, e.Time, window.Global, window.NoFiring)
		if err := op.emit(0, append(header, e.Body...)); err != nil {
			return err
		}
	}
	return nil
}
