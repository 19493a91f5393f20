package codec

import (
	"bytes"
	"context"
	"errors"
	"unicode/utf8"
)

// plain is the codec of a format that has no schema.
type plain[T any] struct {
	decode func([]byte) (T, error)
	encode func(T) ([]byte, error)
}

func (p plain[T]) format() Format[T] {
	return Format[T]{open: func(Use) (Codec[T], error) { return p, nil }}
}

func (p plain[T]) Decode(_ context.Context, e Encoded) (T, error) {
	value, err := p.decode(e.Data)
	switch {
	case err == nil:
		return value, nil
	case LooksFramed(e):
		return value, BadFraming.Errorf("it seems to have a Schema Registry's framing, and the step's format has no schema: %v", err)
	}
	return value, BadPayload.Errorf("%v", err)
}

func (p plain[T]) Encode(_ context.Context, _ string, value T) (Encoded, error) {
	data, err := p.encode(value)
	if err != nil {
		return Encoded{}, BadElement.Errorf("%v", err)
	}
	return Encoded{Data: data}, nil
}

func (plain[T]) Close() {}

// LooksFramed reports whether there is a schema's header, or a zero byte with room for an id behind it.
func LooksFramed(e Encoded) bool {
	return e.Data != nil && (e.Header != nil || len(e.Data) >= 5 && e.Data[0] == 0)
}

// JSON is the format of serde.JSON.
func JSON[T any]() Format[T] {
	return plain[T]{UnmarshalJSON[T], func(value T) ([]byte, error) { return AppendElement(nil, value) }}.format()
}

var errNotText = errors.New("it is not UTF-8 text")

// String is the format of serde.String.
func String() Format[string] {
	check := func(data []byte) ([]byte, error) {
		if !utf8.Valid(data) {
			return nil, errNotText
		}
		return data, nil
	}
	return plain[string]{
		func(data []byte) (string, error) {
			data, err := check(data)
			return string(data), err
		},
		func(text string) ([]byte, error) { return check([]byte(text)) },
	}.format()
}

// Bytes is the format of serde.Bytes.
func Bytes() Format[[]byte] {
	clone := func(data []byte) ([]byte, error) { return append([]byte{}, data...), nil }
	format := plain[[]byte]{clone, clone}.format()
	format.isVerbatim = true
	return format
}

// WithoutBOM is for a file that was sent as an editor had saved it.
func WithoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }
