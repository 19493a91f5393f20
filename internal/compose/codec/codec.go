// Package codec turns values into bytes and back with their Beam coders, for the steps
// that keep elements in state. A coder's panic is an error here, so that it can become a failure.
package codec

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/exact"
	"github.com/weirstream/weir/internal/compose/failure"
)

// MostBytes is the size of the largest thing that a step shuffles or stores. It leaves room for what a runner adds.
const MostBytes = 63 << 20

// Codec encodes values of one type. It is not safe for concurrent use.
type Codec struct {
	t reflect.Type
	// raw is set for a key that is a string, which is then equal to a Kafka key of the same bytes.
	raw bool
	// shortcut and decodeShort are nil unless the type has one.
	shortcut    *Shortcut
	decodeShort func(data []byte) (beam.T, error)
	// row is nil unless the type is a plain row.
	row *Row

	encoder beam.ElementEncoder
	decoder beam.ElementDecoder
	out     appender
	in      bytes.Reader
}

// Shortcut gives the bytes and values of a type's Beam coder, with fewer copies.
type Shortcut struct {
	Append     func(dst []byte, value beam.T) []byte
	NewDecoder func() func(data []byte) (beam.T, error)
}

// Shortcuts is written only during package initialisation.
var Shortcuts = map[reflect.Type]*Shortcut{}

// New returns the codec of t, which may be nil if that is never used.
func New(t reflect.Type) *Codec {
	c := &Codec{t: t, shortcut: Shortcuts[t]}
	if c.shortcut != nil {
		c.decodeShort = c.shortcut.NewDecoder()
	} else if t != nil && beam.EnableSchemas && exact.IsRow(t) && !exact.HasOtherCoder(t) {
		c.row = NewRow(t)
	}
	return c
}

// NewKey returns the codec of keys of the type t. Their bytes do not say where they end.
func NewKey(t reflect.Type) *Codec { return &Codec{t: t, raw: t == reflect.TypeFor[string]()} }

type appender struct{ b []byte }

func (a *appender) Write(p []byte) (int, error) {
	a.b = append(a.b, p...)
	return len(p), nil
}

// Append appends a value's encoding. Its error says what the value is, as in "a key", and is of the type weir.encodingError.
func (c *Codec) Append(dst []byte, what string, value beam.T) (data []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
		if size := len(data) - len(dst); err == nil && size > MostBytes {
			err = fmt.Errorf("it takes %d bytes, and the limit is %d", size, MostBytes)
		}
		c.out.b = nil
		if err != nil {
			c.encoder = nil // It may have kept half an element.
			err = failure.Unencodable(fmt.Sprintf("%s of type %v cannot be encoded: %v", what, c.t, err))
		}
	}()
	if c.raw {
		return append(dst, value.(string)...), nil
	}
	if c.shortcut != nil {
		return c.shortcut.Append(dst, value), nil
	}
	if c.row != nil {
		if data, ok := c.row.Append(dst, value); ok {
			return data, nil
		}
	}
	if c.encoder == nil {
		c.encoder = exact.NewEncoder(c.t)
	}
	c.out.b = dst
	err = c.encoder.Encode(value, &c.out)
	return c.out.b, err
}

// Decode reads what Append has appended.
func (c *Codec) Decode(what string, data []byte) (value beam.T, err error) {
	if c.raw {
		return string(data), nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
		c.in.Reset(nil)
		if err != nil {
			value, err = nil, failure.Unencodable(fmt.Sprintf("%s of type %v cannot be decoded: %v", what, c.t, err))
		}
	}()
	if c.shortcut != nil {
		return c.decodeShort(data)
	}
	if c.row != nil {
		if value, _, ok := c.row.Read(data); ok {
			return value, nil
		}
	}
	if c.decoder == nil {
		c.decoder = exact.NewDecoder(c.t)
	}
	c.in.Reset(data)
	if value, err = c.decoder.Decode(&c.in); err != nil || reflect.TypeOf(value) == c.t {
		return value, err
	}
	return exact.Restore(value, c.t)
}

// IsFlat reports whether a value of the type t shares no memory with its copies, and can always be encoded.
func IsFlat(t reflect.Type) bool {
	if exact.HasOtherCoder(t) {
		return false
	}
	switch kind := t.Kind(); {
	case kind >= reflect.Bool && kind <= reflect.Uint64, kind == reflect.Float32, kind == reflect.Float64:
		return true
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if !IsFlat(field.Type) {
				return false
			}
		}
		return true
	}
	return false
}
