// Package serde has the steps that decode Kafka records into Go values and encode those again: as Avro,
// Protobuf or JSON Schema with a Schema Registry, or as plain JSON with none.
//
//	var decodeOrder = serde.DecodeFn(avro.Of[Order](orderSchema))
//
//	registry := serde.Registry{ClientConfig: "client.properties"}
//	orders := weir.Apply(records, "Decode", decodeOrder(registry))
//
// A record that is wrong is a [weir.Failure] that says why. A registry that is down, or that refuses the
// login or the step's schema, is an outage: the step waits, in order, and makes no failure.
//
// The formats with a schema are in the packages avro, protobuf and jsonschema below this one, so
// that a program links the libraries only of those that it uses.
package serde
