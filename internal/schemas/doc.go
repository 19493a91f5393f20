// Package schemas is the layer behind package serde and the command's --schema-registry. It imports no Beam.
//
// Each of these may import only those on the lines below it:
//
//	view                        any framed key or value as JSON and back, for the command
//	avro, protobuf, jsonschema  one language each, with its library
//	framed                      a language and a registry as a codec
//	registry, frame             the client with its caches; where a record names its schema
//	codec                       what a step needs of a format, the faults of a record, and plain JSON
//	settings                    Confluent's properties
//
// Package serde imports only the last two, so a program links the libraries of the formats that it names.
package schemas
