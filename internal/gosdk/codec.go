package gosdk

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/wire"
)

// codec is a Beam coder that works on slices. It gives the SDK's bytes and
// values, without its allocations for each call. It is not safe for concurrent use.
type codec interface {
	append(dst []byte, v typex.T) ([]byte, error)
	// read takes the first value off src, and copies what it keeps.
	read(src []byte) (v typex.T, rest []byte, err error)
}

func newCodec(c *coder.Coder) codec {
	switch {
	case c.Kind == coder.VarInt:
		return int64Codec{}
	case c.Kind == coder.String:
		return stringCodec{}
	case c.Kind == coder.Bytes:
		return bytesCodec{}
	case c.Kind == coder.Custom && c.Custom.Type == spec.Element.Type:
		return &recordCodec{}
	}
	return &sdkCodec{coder: c, row: newPlainRow(c), encoder: exec.MakeElementEncoder(c), decoder: exec.MakeElementDecoder(c)}
}

type int64Codec struct{}

func (int64Codec) append(dst []byte, v typex.T) ([]byte, error) {
	return binary.AppendUvarint(dst, uint64(v.(int64))), nil
}

func (int64Codec) read(src []byte) (typex.T, []byte, error) {
	n, size := binary.Uvarint(src)
	if size <= 0 {
		return nil, nil, element.ErrMalformed
	}
	return int64(n), src[size:], nil
}

type stringCodec struct{}

func (stringCodec) append(dst []byte, v typex.T) ([]byte, error) {
	return wire.AppendBytes(dst, v.(string)), nil
}

func (stringCodec) read(src []byte) (typex.T, []byte, error) {
	r := wire.NewReader(src)
	body := r.Bytes()
	if r.Err() != nil {
		return nil, nil, element.ErrMalformed
	}
	return string(body), r.Rest(), nil
}

type bytesCodec struct{}

func (bytesCodec) append(dst []byte, v typex.T) ([]byte, error) {
	data, ok := v.([]byte)
	if !ok {
		return nil, fmt.Errorf("the coder of []byte was given a %T", v)
	}
	return wire.AppendBytes(dst, data), nil
}

func (bytesCodec) read(src []byte) (typex.T, []byte, error) {
	r := wire.NewReader(src)
	body := r.Bytes()
	if r.Err() != nil {
		return nil, nil, element.ErrMalformed
	}
	return append([]byte{}, body...), r.Rest(), nil
}

type recordCodec struct {
	// in is the last record that was read, and out is room for one that is written.
	in, out spec.Record
}

func (c *recordCodec) append(dst []byte, v typex.T) ([]byte, error) {
	spec.Element.Get(v, &c.out)
	dst = c.out.AppendPrefixed(dst)
	dropIfLarge(&c.out)
	c.out.Key, c.out.Value = nil, nil // Even a small one may be part of a large array.
	clear(c.out.Headers)
	return dst, nil
}

func (c *recordCodec) read(src []byte) (typex.T, []byte, error) {
	rest, err := c.parse(src)
	v := spec.Element.Of(&c.in)
	dropIfLarge(&c.in)
	return v, rest, err
}

// readInto is read for an element that is not boxed.
func (c *recordCodec) readInto(record guard.Ref, src []byte) ([]byte, error) {
	rest, err := c.parse(src)
	spec.Element.Set(record, &c.in)
	dropIfLarge(&c.in)
	return rest, err
}

func (c *recordCodec) parse(src []byte) (rest []byte, err error) {
	body, rest, err := element.CutPrefixed(src)
	if err == nil {
		err = c.in.ParseCopy(body)
	}
	return rest, err
}

// dropIfLarge keeps a large record from staying in memory.
func dropIfLarge(r *spec.Record) {
	if r.Bytes() > mostReused {
		*r = spec.Record{}
	}
}

// mostReused is the size of the largest buffer that is kept for the next element.
const mostReused = 1 << 20

// reuse empties a buffer, unless one large element has grown it.
func reuse(b []byte) []byte {
	if cap(b) > mostReused {
		return nil
	}
	return b[:0]
}

// sdkCodec serves every other coder. A pair within a pair is a *exec.FullValue, as in the SDK.
type sdkCodec struct {
	coder   *coder.Coder
	row     *plainRow // nil unless it can stand in for the SDK
	encoder exec.ElementEncoder
	decoder exec.ElementDecoder
	out     appender
	in      bytes.Reader
	value   exec.FullValue
}

type appender struct{ b []byte }

func (a *appender) Write(p []byte) (int, error) {
	a.b = append(a.b, p...)
	return len(p), nil
}

func (c *sdkCodec) append(dst []byte, v typex.T) ([]byte, error) {
	if c.row != nil {
		if data, ok := c.row.append(dst, v); ok {
			return data, nil
		}
	}
	value, nested := v.(*exec.FullValue)
	if !nested {
		value, c.value.Elm = &c.value, v
	}
	c.out.b = dst
	err := c.encoder.Encode(value, &c.out)
	dst, c.out.b, c.value.Elm = c.out.b, nil, nil
	return dst, err
}

// recoverCodec makes a codec fit for use after a failure. The SDK's encoders may keep half an element, and write it before the next.
func recoverCodec(failed codec) {
	if c, ok := failed.(*sdkCodec); ok {
		c.encoder, c.out.b, c.value.Elm = exec.MakeElementEncoder(c.coder), nil, nil
	}
}

func (c *sdkCodec) read(src []byte) (typex.T, []byte, error) {
	if c.row != nil {
		if v, rest, ok := c.row.read(src); ok {
			return v, rest, nil
		}
	}
	c.in.Reset(src)
	err := c.decoder.DecodeTo(&c.in, &c.value)
	v, rest := c.value.Elm, src[len(src)-c.in.Len():]
	if c.value.Elm2 != nil {
		v = &exec.FullValue{Elm: v, Elm2: c.value.Elm2}
	}
	c.value.Elm, c.value.Elm2 = nil, nil
	return v, rest, err
}
