package kv

import (
	"bytes"
	"reflect"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/exact"
)

type coder struct {
	encoders []beam.ElementEncoder
	decoders []beam.ElementDecoder
}

var coders sync.Map // reflect.Type to *coder

func coderFor(t reflect.Type) *coder {
	if c, ok := coders.Load(t); ok {
		return c.(*coder)
	}
	c := new(coder)
	for field := range t.Fields() {
		c.encoders, c.decoders = append(c.encoders, exact.NewEncoder(field.Type)), append(c.decoders, exact.NewDecoder(field.Type))
	}
	coders.Store(t, c)
	return c
}

// Encode writes a KV as its key and then its value, each by its own coder. As a
// plain struct it would be a Beam row, which ignores the coders of its fields.
func Encode(kv beam.T) ([]byte, error) {
	fields := reflect.ValueOf(kv)
	var data bytes.Buffer
	for i, encoder := range coderFor(fields.Type()).encoders {
		if err := encoder.Encode(fields.Field(i).Interface(), &data); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}

// Decode reads the KV of type t that [Encode] wrote.
func Decode(t reflect.Type, data []byte) (beam.T, error) {
	fields := make([]beam.T, 0, 4)
	reader := bytes.NewBuffer(data)
	for _, decoder := range coderFor(t).decoders {
		field, err := decoder.Decode(reader)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	return Join(t, fields...), nil
}
