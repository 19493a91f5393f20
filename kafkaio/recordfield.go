package kafkaio

import (
	"io"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
)

func init() { beam.RegisterSchemaProviderWithURN(recordType, recordField{}, "weir:kafkaio:record:v1") }

// recordField encodes a Record that is a field of a struct. Beam ignores a field's
// coder, and its own encoding of one would lose the difference between null and empty.
type recordField struct{}

type storedRecord struct{ Encoded []byte }

func (recordField) FromLogicalType(reflect.Type) (reflect.Type, error) {
	return reflect.TypeFor[storedRecord](), nil
}

func (recordField) BuildEncoder(reflect.Type) (func(any, io.Writer) error, error) {
	return func(r any, w io.Writer) error {
		if err := coder.WriteSimpleRowHeader(1, w); err != nil {
			return err
		}
		return coder.EncodeBytes(encodeRecord(r.(Record)), w)
	}, nil
}

func (recordField) BuildDecoder(reflect.Type) (func(io.Reader) (any, error), error) {
	return func(r io.Reader) (any, error) {
		if err := coder.ReadSimpleRowHeader(1, r); err != nil {
			return nil, err
		}
		data, err := coder.DecodeBytes(r)
		if err != nil {
			return nil, err
		}
		return decodeRecord(data)
	}, nil
}
