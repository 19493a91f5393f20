package wire

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/window"
)

// TestStream is how far one slot has played a TestStream's script.
type TestStream struct {
	// Played counts events.
	Played int
	Clock  window.Time
	// Spoken and Heard count rounds. A slot is at most one round ahead of another.
	Spoken, Heard uint64
	// Rounds has the even and the odd round.
	Rounds [2]Round
	// Busy is set if the slot has sent anything since it last spoke.
	Busy bool
}

// Round is what a slot has heard so far in one round of a TestStream.
type Round struct {
	Slots int
	Busy  bool
}

// Append appends the value.
func (s TestStream) Append(dst []byte) []byte {
	dst = appendVarintTime(binary.AppendUvarint(dst, uint64(s.Played)), s.Clock)
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, s.Spoken), s.Heard)
	for _, round := range s.Rounds {
		dst = AppendBool(binary.AppendUvarint(dst, uint64(round.Slots)), round.Busy)
	}
	return AppendBool(dst, s.Busy)
}

// ParseTestStream reads a TestStream.
func ParseTestStream(value []byte) (TestStream, error) {
	r := NewReader(value)
	s := TestStream{Played: int(r.Uvarint()), Clock: r.varintTime(), Spoken: r.Uvarint(), Heard: r.Uvarint()}
	for i := range s.Rounds {
		s.Rounds[i] = Round{Slots: int(r.Uvarint()), Busy: r.Bool()}
	}
	s.Busy = r.Bool()
	if s.Played < 0 {
		r.fail()
	}
	return s, r.damage("test stream")
}
