// Package wire defines the bytes that Weir stores in Kafka: the records of the
// shuffle topic, and the keys and values of the state topic. They are a
// compatibility promise, described in docs/formats.md.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

// Version is the format that this release writes.
const Version = 1

func unknownVersion(version int) error {
	return fmt.Errorf("it has format version %d, and this release of Weir reads version %d; run the release that wrote it, or a later one", version, Version)
}

// ErrTruncated reports bytes that end in the middle of a field, or a field that is out of range.
var ErrTruncated = errors.New("a field is cut short or out of range")

// Reader decodes fields one after another. After a failure every read returns
// zero, so a caller checks Err once, at the end.
type Reader struct {
	b      []byte
	at     int // An index, since writing a pointer for each field would keep the garbage collector busy.
	failed bool
}

// NewReader reads from b. The slices it returns alias b.
func NewReader(b []byte) Reader { return Reader{b: b} }

// Err returns ErrTruncated if any read has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrTruncated
	}
	return nil
}

// More reports whether any bytes are left.
func (r *Reader) More() bool { return r.at < len(r.b) }

func (r *Reader) left() uint64 { return uint64(len(r.b) - r.at) }

// Rest returns all bytes that are left.
func (r *Reader) Rest() []byte { return r.Fixed(r.left()) }

func (r *Reader) fail() { r.at, r.failed = len(r.b), true }

// Fixed reads n bytes.
func (r *Reader) Fixed(n uint64) []byte {
	if n > r.left() {
		r.fail()
		return nil
	}
	start := r.at
	r.at += int(n)
	return r.b[start:r.at:r.at]
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Fixed(1); !r.failed {
		return b[0]
	}
	return 0
}

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Uint32 reads a big-endian number.
func (r *Reader) Uint32() uint32 {
	if b := r.Fixed(4); !r.failed {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

// Uint64 reads a big-endian number.
func (r *Reader) Uint64() uint64 {
	if b := r.Fixed(8); !r.failed {
		return binary.BigEndian.Uint64(b)
	}
	return 0
}

// Uvarint reads an unsigned variable-length number.
func (r *Reader) Uvarint() uint64 {
	if r.at < len(r.b) && r.b[r.at] < 0x80 {
		r.at++
		return uint64(r.b[r.at-1])
	}
	v, n := binary.Uvarint(r.b[r.at:])
	if n <= 0 {
		r.fail()
		return 0
	}
	r.at += n
	return v
}

// Varint reads a zig-zag variable-length number.
func (r *Reader) Varint() int64 {
	u := r.Uvarint()
	return int64(u>>1) ^ -int64(u&1)
}

// Count reads the length of a list whose items take at least a byte each.
func (r *Reader) Count() int {
	n := r.Uvarint()
	if n > r.left() {
		r.fail()
		return 0
	}
	return int(n)
}

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte { return r.Fixed(r.Uvarint()) }

// Time reads what AppendTime wrote.
func (r *Reader) Time() window.Time { return window.Time(r.Uint64() ^ 1<<63) }

// Window reads what AppendWindow wrote.
func (r *Reader) Window() window.Window {
	end := r.Time()
	return window.Window{End: end, Start: r.Time()}
}

// Mark reads what AppendMark wrote.
func (r *Reader) Mark() watermark.Mark {
	return watermark.Mark{Time: window.Time(r.Varint()), Ahead: window.Time(r.Varint()), Idle: r.Bool()}
}

// AppendBool appends 0 or 1.
func AppendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendBytes appends b after its length.
func AppendBytes[B []byte | string](dst []byte, b B) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// AppendTime appends eight bytes that sort as the times do.
func AppendTime(dst []byte, t window.Time) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(t)^1<<63)
}

// AppendWindow appends sixteen bytes that sort by the window's end, then by its start.
func AppendWindow(dst []byte, w window.Window) []byte {
	return AppendTime(AppendTime(dst, w.End), w.Start)
}

// AppendMark appends a watermark.
func AppendMark(dst []byte, m watermark.Mark) []byte {
	return AppendBool(binary.AppendVarint(binary.AppendVarint(dst, int64(m.Time)), int64(m.Ahead)), m.Idle)
}
