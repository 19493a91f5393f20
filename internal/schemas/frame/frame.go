// Package frame reads and writes the bytes with which a key or a value names its schema.
//
// Those are byte 0 and an id of four bytes, or byte 1 and a GUID of sixteen. For Protobuf, the index of the
// message within its schema follows. All that stands either before the payload or in a header.
package frame

import (
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
)

// ID names a schema by its GUID or, if that is empty, by its number.
type ID struct {
	Number int
	GUID   string
}

func (id ID) String() string {
	if id.GUID != "" {
		return id.GUID
	}
	return strconv.Itoa(id.Number)
}

// mostIndexes is far above the nesting of messages that protoc allows.
const mostIndexes = 100

var confluent sr.ConfluentHeader

// Frame is a key or a value whose id has been read. Only its schema tells whether an index follows.
type Frame struct {
	ID       ID
	rest     []byte // of the bytes that had the id
	inHeader bool
	data     []byte
}

// Parse reads the id. Its errors are faults of the record.
func Parse(e codec.Encoded) (f Frame, err error) {
	f.inHeader, f.data = e.Header != nil, e.Data
	named := e.Data
	if f.inHeader {
		named = e.Header
	}
	f.ID.Number, f.ID.GUID, f.rest, err = confluent.DecodeIDOrGUID(named)
	switch {
	case err != nil && f.inHeader:
		return f, codec.BadFraming.Errorf("its schema's header is not byte 1 and a GUID, or byte 0 and an id: %s", describe(named))
	case err != nil:
		return f, codec.BadFraming.Errorf("it names no schema, by byte 0 and an id or in a header: %s", describe(named))
	case int(int32(f.ID.Number)) != f.ID.Number || f.ID.Number < 0:
		return f, codec.BadFraming.Errorf("its schema id is negative, which no registry's is")
	}
	return f, nil
}

func describe(b []byte) string {
	switch {
	case len(b) == 0:
		return "it is empty"
	case b[0] <= 1:
		return fmt.Sprintf("it ends at byte %d", len(b))
	case b[0] == '{' || b[0] == '[':
		return "it looks like plain JSON"
	}
	return fmt.Sprintf("it starts with byte 0x%02x", b[0])
}

// Payload returns what follows the id and, for a language that has one, the index.
func (f Frame) Payload(indexed bool) (index []int, payload []byte, err error) {
	payload = f.rest
	if indexed {
		if index, payload, err = confluent.DecodeIndex(f.rest, mostIndexes); err != nil {
			return nil, nil, codec.BadFraming.Errorf("the index of its Protobuf message in schema %v is missing or damaged", f.ID)
		}
	}
	if f.inHeader {
		payload = f.data
	}
	return index, payload, nil
}

// Append appends the id and the index, which is nil for a language that has none.
func Append(dst []byte, id ID, index []int) ([]byte, error) {
	if id.GUID != "" {
		return confluent.AppendEncodeGUID(dst, id.GUID, index)
	}
	return confluent.AppendEncode(dst, id.Number, index)
}
