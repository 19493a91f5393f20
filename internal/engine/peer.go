package engine

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/wire"
)

// peer is what a slot knows of a slot, itself included.
//
// Back-pressure counts bytes. A receiver acknowledges what it has consumed, so
// a sender knows its backlog in every inbox, also in one whose slot is dead or
// stuck. While any sender's backlog is over the limit, all sources pause.
// Inboxes never pause, so the backlog can always drain.
type peer struct {
	slot  *Slot
	index int
	out   *wire.Packer

	sent, acked        uint64 // bytes from this slot to the peer
	consumed, reported uint64 // bytes from the peer to this slot
	congested          bool

	parts uint64     // of a large element that is arriving
	final metric.Set // nil until the peer has finished
}

func newPeer(s *Slot, index int) *peer {
	p := &peer{slot: s, index: index}
	p.out = wire.NewPacker(s.Slot, func(record []byte) {
		p.sent += uint64(len(record))
		s.Outbox.Send(index, record)
	})
	return p
}

func (p *peer) appendTo(b []byte) []byte {
	for _, n := range [...]uint64{p.sent, p.acked, p.consumed, p.reported, p.parts} {
		b = binary.AppendUvarint(b, n)
	}
	return wire.AppendBool(b, p.congested)
}

func (p *peer) load(r *wire.Reader) error {
	for _, n := range [...]*uint64{&p.sent, &p.acked, &p.consumed, &p.reported, &p.parts} {
		*n = r.Uvarint()
	}
	p.congested = r.Bool()
	if p.parts > 0 && p.slot.State.Peek(p.partKey(p.parts-1)) == nil {
		return errMissingPart
	}
	if stored := p.slot.State.Get(p.doneKey()); stored != nil {
		return p.readFinal(stored)
	}
	return nil
}

// minSenderLimit keeps an acknowledgement far smaller than what it acknowledges, so acknowledgements die out.
const minSenderLimit = 4 << 10

func (s *Slot) controlFlow() {
	limit := uint64(max(s.InboxLimit/s.Slots, minSenderLimit))
	congested := false
	for _, p := range s.peers {
		if p.consumed-p.reported >= limit/4 {
			p.out.Ack(p.consumed)
			p.reported, s.dirty = p.consumed, true
		}
		congested = congested || p.sent > p.acked+limit
	}
	if congested != s.congested {
		s.congested, s.dirty, s.again = congested, true, true
		for _, p := range s.peers {
			p.out.Congestion(congested)
		}
	}
}

// Paused reports whether sources must wait for some inbox to drain.
func (s *Slot) Paused() bool {
	for _, p := range s.peers {
		if p.congested && p.index != s.Slot {
			return true
		}
	}
	return s.congested
}

// announce tells every slot that this one has finished.
func (s *Slot) announce() {
	metrics := wire.AppendMetrics(nil, s.metrics.totals)
	for _, p := range s.peers {
		p.out.Done(metrics)
	}
	s.announced, s.dirty = true, true
}

func (p *peer) doneKey() []byte { return wire.SpaceDone.Prefix(uint32(p.index)) }

func (p *peer) finish(metrics []byte) error {
	p.slot.State.Put(p.doneKey(), append([]byte{}, metrics...))
	return p.readFinal(metrics)
}

func (p *peer) readFinal(metrics []byte) error {
	r := wire.NewReader(metrics)
	p.final = r.Metrics()
	return r.Err()
}

// Result returns the metrics of all slots, once all have finished.
func (s *Slot) Result() (metric.Set, bool) {
	for _, p := range s.peers {
		if p.final == nil {
			return nil, false
		}
	}
	totals := metric.Set{}
	for _, p := range s.peers {
		totals.Merge(p.final)
	}
	return totals, true
}
