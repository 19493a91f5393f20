package codec

import (
	"encoding/binary"
	"errors"
)

// AppendField appends bytes after their length.
func AppendField[B []byte | string](dst []byte, field B) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// AppendOrdered appends a number as eight bytes that sort as numbers do.
func AppendOrdered[N ~int64](dst []byte, n N) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^(1<<63))
}

// ErrDamaged reports stored bytes that end too soon.
var ErrDamaged = errors.New("the step's stored bytes are damaged")

// Reader takes fields off the start of some bytes. After an error it gives zeros.
type Reader struct {
	// Rest is what has not been read.
	Rest []byte
	Err  error
}

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.Rest)) {
		r.Rest, r.Err = nil, ErrDamaged
		return nil
	}
	taken := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return taken
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

// Uvarint reads what [binary.AppendUvarint] wrote.
func (r *Reader) Uvarint() uint64 {
	n, size := binary.Uvarint(r.Rest)
	if size <= 0 {
		r.Rest, r.Err = nil, ErrDamaged
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Field reads what [AppendField] wrote.
func (r *Reader) Field() []byte { return r.take(r.Uvarint()) }

// Ordered reads what [AppendOrdered] wrote.
func (r *Reader) Ordered() int64 {
	if b := r.take(8); b != nil {
		return int64(binary.BigEndian.Uint64(b) ^ (1 << 63))
	}
	return 0
}
