package kv

import (
	"bytes"
	"reflect"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/exact"
)

type coder struct {
	encoders [2]beam.ElementEncoder
	decoders [2]beam.ElementDecoder
}

var coders sync.Map // reflect.Type to *coder

func coderFor(t reflect.Type) *coder {
	if c, ok := coders.Load(t); ok {
		return c.(*coder)
	}
	c := new(coder)
	for i := range 2 {
		c.encoders[i], c.decoders[i] = exact.NewEncoder(t.Field(i).Type), exact.NewDecoder(t.Field(i).Type)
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
	var fields [2]beam.T
	reader := bytes.NewBuffer(data)
	for i, decoder := range coderFor(t).decoders {
		field, err := decoder.Decode(reader)
		if err != nil {
			return nil, err
		}
		fields[i] = field
	}
	return Join(t, fields[0], fields[1]), nil
}
