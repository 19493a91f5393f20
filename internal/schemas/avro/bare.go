package avro

import (
	"encoding/binary"

	"github.com/twmb/avro"
)

// isBytes reports whether a whole schema is bytes. Confluent's serializers write such a value bare, without Avro's length.
func isBytes(s *avro.Schema) bool { return s.Root().Type == "bytes" }

func withLength(bare []byte) []byte {
	return append(binary.AppendVarint(nil, int64(len(bare))), bare...)
}

func withoutLength(payload []byte) []byte {
	_, size := binary.Varint(payload)
	return payload[size:]
}
