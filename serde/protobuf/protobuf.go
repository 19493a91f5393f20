// Package protobuf is the format of package serde for Protobuf with a Schema Registry.
package protobuf

import (
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/internal/schemas/protobuf"
	"github.com/weirstream/weir/serde"
)

// Of returns the format of a generated message, such as *shoppb.Order.
//
// A step writes with the message's .proto file as its schema. Each file that this imports is a reference, with its
// path as its subject. A step reads the records whose message has the same name, in whatever package.
func Of[T proto.Message]() serde.Format[T] { return serde.Format[T](protobuf.Format[T]()) }
