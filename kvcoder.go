package weir

import (
	"bytes"
	"reflect"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// A KV is encoded as its key and then its value, each by its own coder. As a
// plain struct it would be a Beam row, which ignores the coders of its fields.

type kvCoder struct {
	encoders [2]beam.ElementEncoder
	decoders [2]beam.ElementDecoder
}

var kvCoders sync.Map // reflect.Type to *kvCoder

func kvCoderFor(t reflect.Type) *kvCoder {
	if c, ok := kvCoders.Load(t); ok {
		return c.(*kvCoder)
	}
	c := new(kvCoder)
	for i := range 2 {
		c.encoders[i], c.decoders[i] = beam.NewElementEncoder(t.Field(i).Type), beam.NewElementDecoder(t.Field(i).Type)
	}
	kvCoders.Store(t, c)
	return c
}

func encodeKV(kv beam.T) ([]byte, error) {
	fields := reflect.ValueOf(kv)
	var data bytes.Buffer
	for i, encoder := range kvCoderFor(fields.Type()).encoders {
		if err := encoder.Encode(fields.Field(i).Interface(), &data); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}

func decodeKV(t reflect.Type, data []byte) (beam.T, error) {
	var fields [2]reflect.Value
	reader := bytes.NewBuffer(data)
	for i, decoder := range kvCoderFor(t).decoders {
		field, err := decoder.Decode(reader)
		if err != nil {
			return nil, err
		}
		fields[i] = reflect.ValueOf(field)
	}
	return newKV(t, fields[0], fields[1]), nil
}
