package hashlog

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/weirstream/weir/internal/wire"
)

// record is one change in a log. In the files it is its checksum, the length of
// the rest, how far back the record that it replaces is, whether it has a value, its key and the value.
type record struct {
	key, value     []byte // A nil value is a deletion.
	position, size int64
	// replaces is the position of the key's last record, or its own if there was none.
	replaces int64
	checksum uint32
}

const (
	recordHead = 8
	// recordGuess is how much a lookup reads before it knows the record's size.
	recordGuess = 512
	// longestRun is the most that lookups read at a time.
	longestRun = 16 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksumOf includes the position, so that a record is valid only where it was written.
func checksumOf(body []byte, position int64) uint32 {
	return crc32.Update(uint32(position), castagnoli, body)
}

// appendTo encodes the record, and sets its size and checksum.
func (r *record) appendTo(dst []byte) []byte {
	start := len(dst)
	dst = binary.AppendUvarint(binary.BigEndian.AppendUint64(dst, 0), uint64(r.position-r.replaces))
	dst = append(wire.AppendBytes(wire.AppendBool(dst, r.value != nil), r.key), r.value...)
	body := dst[start+recordHead:]
	r.size, r.checksum = int64(len(dst)-start), checksumOf(body, r.position)
	binary.BigEndian.PutUint64(dst[start:], uint64(r.checksum)<<32|uint64(len(body)))
	return dst
}

// recordReader reads records through a buffer, which their keys and values alias until its next read.
type recordReader struct {
	segments *segments
	// ahead is the least that it takes from the files at a time.
	ahead  int64
	buffer []byte
	from   int64 // the buffer's position
}

func (rr *recordReader) bytes(position, size int64) ([]byte, error) {
	if position < rr.from || position+size > rr.from+int64(len(rr.buffer)) {
		left := rr.segments.end() - position
		if size > left {
			return nil, errBadRecord
		}
		n := int(min(max(size, rr.aheadAt(position)), left))
		rr.buffer, rr.from = slices.Grow(rr.buffer[:0], n)[:n], position
		if err := rr.segments.read(rr.buffer, position); err != nil {
			rr.buffer = nil
			return nil, err
		}
	}
	return rr.buffer[position-rr.from:][:size], nil
}

// aheadAt doubles the reads while they follow each other, as the lookups do when a migration's changes are restored.
func (rr *recordReader) aheadAt(position int64) int64 {
	if twice := 2 * int64(len(rr.buffer)); position > rr.from && position < rr.from+twice {
		return max(rr.ahead, min(twice, longestRun))
	}
	return rr.ahead
}

// largestRecord keeps a damaged length from being believed. A key and its value fit a Kafka record.
const largestRecord = 64 << 20

func (rr *recordReader) read(position int64) (record, error) {
	head, err := rr.bytes(position, recordHead)
	if err != nil {
		return record{}, err
	}
	r := record{position: position, checksum: binary.BigEndian.Uint32(head), size: recordHead + int64(binary.BigEndian.Uint32(head[4:]))}
	if r.size > largestRecord {
		return r, errBadRecord
	}
	whole, err := rr.bytes(position, r.size)
	if err != nil {
		return r, err
	}
	body := wire.NewReader(whole[recordHead:])
	r.replaces = position - int64(body.Uvarint())
	hasValue := body.Bool()
	r.key = body.Bytes()
	if hasValue {
		r.value = body.Rest()
	}
	if body.Err() != nil || checksumOf(whole[recordHead:], position) != r.checksum {
		return r, errBadRecord
	}
	return r, nil
}
