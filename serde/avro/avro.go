// Package avro is the format of package serde for Avro with a Schema Registry.
package avro

import (
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/avro"
	"github.com/weirstream/weir/internal/schemas/framed"
	"github.com/weirstream/weir/serde"
)

// Of returns the format of an Avro schema for the Go type T, whose fields have their Avro names in tags such as `avro:"id"`.
//
// A step writes with the schema, and reads as Avro's resolution prescribes, with it as the reader's schema.
// The references say where the registry has the named types that it uses and does not define.
//
// If the schema is empty, a step writes with one that follows from T, which must be a struct. It then reads the
// writer's fields by their names, leaves out those that T lacks, and needs all that T has, pointers apart.
func Of[T any](schema string, references ...serde.Reference) serde.Format[T] {
	return serde.Format[T](avro.Format[T](framed.Given(sr.TypeAvro, schema, references)))
}
