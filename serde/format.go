package serde

import "github.com/weirstream/weir/internal/schemas/codec"

// Format is how a key or a value of the type T is written. Make one with [JSON], [String] or [Bytes], or
// with the function Of in the packages avro, protobuf and jsonschema.
type Format[T any] codec.Format[T]

// JSON is plain JSON, as package encoding/json reads and writes it, with no schema and no registry.
// Text that is not UTF-8, a name that an object has twice, and null in the place of the whole value, are failures.
func JSON[T any]() Format[T] { return Format[T](codec.JSON[T]()) }

// String is UTF-8 text, as most keys are.
func String() Format[string] { return Format[string](codec.String()) }

// Bytes is a key or a value as it is. An encoding step keeps the header that names its schema.
func Bytes() Format[[]byte] { return Format[[]byte](codec.Bytes()) }

// Reference tells where the registry has a schema that a program's own schema uses.
type Reference struct {
	// Name is what the schema calls it: an Avro type's full name, or the $ref of a JSON Schema.
	Name    string
	Subject string
	// Version counts from 1.
	Version int
}
