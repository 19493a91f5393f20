package wire

import "encoding/binary"

// SlotKey returns the key of a slot's Slot.
func SlotKey() []byte { return []byte{byte(SpaceSlot)} }

// Slot is what a slot stores about itself.
type Slot struct {
	// Position is the offset of the first inbox record that it has not consumed.
	Position int64
	// LastID is the last id that it has given out.
	LastID uint64
	// Congested is set while it wants all sources to pause.
	Congested bool
	// Finished is set once it has told every slot that its operators have finished.
	Finished bool
	// Peers has one for each slot of the application, itself included.
	Peers []Peer
}

// Peer is what a slot stores about its traffic with one slot.
type Peer struct {
	// Sent counts the bytes sent to the peer, and Acked those of them that it has acknowledged.
	Sent, Acked uint64
	// Consumed counts the bytes consumed from the peer, and Reported those of them that were acknowledged to it.
	Consumed, Reported uint64
	// Parts counts the parts of a large element that have arrived from it.
	Parts uint64
	// Congested is set while it wants all sources to pause.
	Congested bool
}

// Append appends the value.
func (s Slot) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendVarint(dst, s.Position), s.LastID)
	dst = AppendBool(AppendBool(dst, s.Congested), s.Finished)
	for _, p := range s.Peers {
		for _, n := range [...]uint64{p.Sent, p.Acked, p.Consumed, p.Reported, p.Parts} {
			dst = binary.AppendUvarint(dst, n)
		}
		dst = AppendBool(dst, p.Congested)
	}
	return dst
}

// ParseSlot reads a Slot of an application that has the given number of slots.
func ParseSlot(value []byte, slots int) (Slot, error) {
	r := NewReader(value)
	s := r.slot()
	for range slots {
		s.Peers = append(s.Peers, r.peer())
	}
	return s, r.damage("slot")
}

// SlotsIn returns the number of slots of the application that has stored a Slot.
func SlotsIn(value []byte) (slots int, err error) {
	r := NewReader(value)
	for r.slot(); r.More(); slots++ {
		r.peer()
	}
	return slots, r.damage("slot")
}

func (r *Reader) slot() Slot {
	return Slot{Position: r.Varint(), LastID: r.Uvarint(), Congested: r.Bool(), Finished: r.Bool()}
}

func (r *Reader) peer() Peer {
	return Peer{Sent: r.Uvarint(), Acked: r.Uvarint(), Consumed: r.Uvarint(), Reported: r.Uvarint(), Parts: r.Uvarint(), Congested: r.Bool()}
}

// DoneKey is the key of the Metrics of a slot that has finished.
type DoneKey struct{ Slot uint32 }

// Append appends the key.
func (k DoneKey) Append(dst []byte) []byte { return SpaceDone.appendPrefix(dst, k.Slot, 0) }

// ParseDoneKey reads a DoneKey.
func ParseDoneKey(key []byte) (DoneKey, error) {
	r := NewReader(key)
	k := DoneKey{r.prefix(SpaceDone)}
	return k, r.damage("key")
}

// PartKey is the key of one part of a large element that is arriving. The value is the part's bytes.
type PartKey struct {
	Sender uint32
	Index  uint64
}

// Append appends the key.
func (k PartKey) Append(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(SpacePart.appendPrefix(dst, k.Sender, 8), k.Index)
}

// ParsePartKey reads a PartKey.
func ParsePartKey(key []byte) (PartKey, error) {
	r := NewReader(key)
	k := PartKey{r.prefix(SpacePart), r.Uint64()}
	return k, r.damage("key")
}
