package state

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/weirstream/weir/internal/wire"
)

// logRecord is one change in a hashLog. On the tape it is its checksum, the length of
// the rest, how far back the record that it replaces is, whether it has a value, its key and the value.
type logRecord struct {
	Entry
	position, size int64
	// replaces is the position of the key's last record, or its own if there was none.
	replaces int64
	checksum uint32
}

const (
	recordHead = 8
	// recordGuess is how much a lookup reads before it knows the record's size.
	recordGuess = 128
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errBadRecord = errors.New("a record does not match its checksum")
)

// checksumOf includes the position, so that a record is valid only where it was written.
func checksumOf(body []byte, position int64) uint32 {
	return crc32.Update(uint32(position), castagnoli, body)
}

// appendTo encodes the record, and sets its size and checksum.
func (r *logRecord) appendTo(dst []byte) []byte {
	start := len(dst)
	dst = binary.AppendUvarint(binary.BigEndian.AppendUint64(dst, 0), uint64(r.position-r.replaces))
	dst = append(wire.AppendBytes(wire.AppendBool(dst, r.Value != nil), r.Key), r.Value...)
	body := dst[start+recordHead:]
	r.size, r.checksum = int64(len(dst)-start), checksumOf(body, r.position)
	binary.BigEndian.PutUint64(dst[start:], uint64(r.checksum)<<32|uint64(len(body)))
	return dst
}

// recordReader reads records through a buffer, which their keys and values alias until its next read.
type recordReader struct {
	tape *tape
	// ahead is the least that it takes from the tape at a time.
	ahead  int64
	buffer []byte
	from   int64 // the buffer's position
}

func (rr *recordReader) bytes(position, size int64) ([]byte, error) {
	if position < rr.from || position+size > rr.from+int64(len(rr.buffer)) {
		left := rr.tape.end() - position
		if size > left {
			return nil, &DamageError{errBadRecord}
		}
		n := int(min(max(size, rr.ahead), left))
		rr.buffer, rr.from = slices.Grow(rr.buffer[:0], n)[:n], position
		if err := rr.tape.read(rr.buffer, position); err != nil {
			rr.buffer = nil
			return nil, err
		}
	}
	return rr.buffer[position-rr.from:][:size], nil
}

// largestRecord keeps a damaged length from being believed. A value is at most largeValue, and a key fits a Kafka record.
const largestRecord = 64 << 20

func (rr *recordReader) read(position int64) (logRecord, error) {
	head, err := rr.bytes(position, recordHead)
	if err != nil {
		return logRecord{}, err
	}
	r := logRecord{position: position, checksum: binary.BigEndian.Uint32(head), size: recordHead + int64(binary.BigEndian.Uint32(head[4:]))}
	if r.size > largestRecord {
		return r, &DamageError{errBadRecord}
	}
	whole, err := rr.bytes(position, r.size)
	if err != nil {
		return r, err
	}
	body := wire.NewReader(whole[recordHead:])
	r.replaces = position - int64(body.Uvarint())
	hasValue := body.Bool()
	if r.Key = body.Bytes(); hasValue {
		r.Value = body.Rest()
	}
	if body.Err() != nil || checksumOf(whole[recordHead:], position) != r.checksum {
		return r, &DamageError{errBadRecord}
	}
	return r, nil
}
