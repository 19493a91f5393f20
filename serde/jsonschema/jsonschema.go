// Package jsonschema is the format of package serde for JSON Schema with a Schema Registry.
package jsonschema

import (
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/framed"
	"github.com/weirstream/weir/internal/schemas/jsonschema"
	"github.com/weirstream/weir/serde"
)

// Of returns the format of a JSON Schema for the Go type T, which package encoding/json reads and writes.
//
// A step writes with the schema, and checks against it both what it reads and what it writes. The references
// say where the registry has each document that a $ref names. No $ref is fetched from a URL or a file.
//
// If the schema is empty, a step checks each record against its writer's schema. It can then
// write only with a schema that the setting use.latest.version or use.schema.id chooses.
func Of[T any](schema string, references ...serde.Reference) serde.Format[T] {
	return serde.Format[T](jsonschema.Format[T](framed.Given(sr.TypeJSON, schema, references)))
}
