package serde

import (
	"time"

	"github.com/weirstream/weir/kafkaio"
)

// Message is a Kafka record with its key and value decoded. It passes between a step of [DecodeMessageFn]
// or [EncodeMessageFn] and that step's function, and so need not be a type that Beam can encode.
type Message[K, V any] struct {
	// Key is the zero value if NullKey is set.
	Key     K
	NullKey bool
	// Value is the zero value if Tombstone is set, which stands for a null value.
	Value     V
	Tombstone bool

	// These are as in a [kafkaio.Record]. An encoding step replaces the headers that name schemas, but for a part in [Bytes].
	Topic     string
	Partition int32
	Offset    int64
	Timestamp time.Time
	Headers   []kafkaio.Header
}
