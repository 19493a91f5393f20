package wire

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/window"
)

// spilled starts the keys of a migration's scratch store, where it must be that of an ordered space. No slot's state has it.
const spilled = 'Z'

// SpilledKey is the key of an unread element that a migration sorts by the watermark that it Reached, and then by its Number.
type SpilledKey struct {
	Reached    window.Time
	Number     uint64
	Level      window.Time
	Edge, Slot uint32
}

// SpilledKeys returns the bounds of all of them.
func SpilledKeys() (lo, hi []byte) { return Space(spilled).Range() }

// Append appends the key.
func (k SpilledKey) Append(dst []byte) []byte {
	dst = appendTime(appendID(appendTime(append(dst, spilled), k.Reached), k.Number), k.Level)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, k.Edge), k.Slot)
}

// ParseSpilledKey reads a SpilledKey.
func ParseSpilledKey(key []byte) (SpilledKey, error) {
	r := NewReader(key)
	r.space(spilled)
	k := SpilledKey{r.time(), r.Uint64(), r.time(), r.Uint32(), r.Uint32()}
	return k, r.damage("key")
}
