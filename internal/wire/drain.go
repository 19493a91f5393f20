package wire

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// DrainKey returns the key of the entry that a slot has from the request of a drain on. Its value is DrainValue.
func DrainKey() []byte { return []byte{byte(SpaceDrain)} }

// DrainValue returns the value of that entry.
func DrainValue() []byte { return []byte{1} }

// drainRequest comes from no slot, and names slot 0 only because a record must name one.
// Its version makes an earlier release stop at it, with the advice to run a later one.
var drainRequest = func() []byte {
	record := []byte{shuffleMagic, DrainVersion, 0, byte(FrameDrain)}
	return binary.BigEndian.AppendUint32(record, crc32.Checksum(record, castagnoli))
}()

// DrainRequest returns the shuffle record that asks a slot to drain.
func DrainRequest() []byte { return bytes.Clone(drainRequest) }

// IsDrainRequest tells whether a shuffle record is that request.
func IsDrainRequest(record []byte) bool { return bytes.Equal(record, drainRequest) }
