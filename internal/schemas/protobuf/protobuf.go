// Package protobuf is the Protobuf language: payloads as generated messages for the steps, and as JSON for the command.
package protobuf

import (
	"errors"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/framed"
	"github.com/weirstream/weir/internal/schemas/registry"
)

// Format returns the format of a generated message.
func Format[T proto.Message]() codec.Format[T] {
	var generated T
	return framed.Definition[T]{
		Own: sync.OnceValues(func() (*registry.Schema, error) {
			if any(generated) == nil {
				return nil, errors.New("the type must be a pointer to a generated message, and not an interface")
			}
			return schemaOf(generated.ProtoReflect().Descriptor().ParentFile(), map[string]*registry.Schema{})
		}),
		Compile: func(own *registry.Schema, _ codec.Use) (framed.Language[T], error) {
			return &language[T]{source: own, own: generated.ProtoReflect().Type(), files: registry.Cache[*registry.Schema, compiled]{}}, nil
		},
	}.Format()
}

type language[T proto.Message] struct {
	source *registry.Schema
	own    protoreflect.MessageType
	// files spares garbage with ever new indexes a compilation for each.
	files registry.Cache[*registry.Schema, compiled]
}

type compiled struct {
	file protoreflect.FileDescriptor
	err  error
}

var unmarshal = proto.UnmarshalOptions{RecursionLimit: codec.MostNesting}

func (l *language[T]) Name() string { return string(l.own.Descriptor().FullName()) }

func (l *language[T]) Reader(writer *registry.Schema, index []int) (func([]byte) (T, error), error) {
	c, ok := l.files[writer]
	if !ok {
		c.file, c.err = compile(writer)
		l.files.Put(writer, c)
	}
	if c.err != nil {
		return nil, c.err
	}
	written, err := messageAt(c.file, index)
	if err != nil {
		return nil, err
	}
	// Nearly any bytes parse as any message, so only the name tells a refund from an order.
	if own := l.own.Descriptor(); written.Name() != own.Name() {
		return nil, fmt.Errorf("the record is a %s, and the step reads %s", written.FullName(), own.FullName())
	}
	return func(payload []byte) (T, error) {
		message := l.own.New().Interface().(T)
		return message, unmarshal.Unmarshal(payload, message)
	}, checkFields(written, l.own.Descriptor(), map[[2]protoreflect.FullName]bool{})
}

func (l *language[T]) Writer(target *registry.Schema) (_ func([]byte, T) ([]byte, error), index []int, err error) {
	own := l.own.Descriptor()
	file := own.ParentFile()
	if target != l.source {
		if file, err = compile(target); err != nil {
			return nil, nil, err
		}
	}
	if index = indexOf(file.Messages(), own.FullName()); index == nil {
		return nil, nil, fmt.Errorf("it has no message %s", own.FullName())
	}
	read, err := messageAt(file, index)
	if err != nil {
		return nil, nil, err
	}
	// Equal keys must have equal bytes, to reach one partition.
	return func(dst []byte, message T) ([]byte, error) {
		if !message.ProtoReflect().IsValid() {
			return nil, errors.New("the message is nil")
		}
		return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, message)
	}, index, checkFields(own, read, map[[2]protoreflect.FullName]bool{})
}

// checkFields refuses a field whose number the reader has for another kind of value. The library would leave that zero, or misread it, with no error.
func checkFields(writer, reader protoreflect.MessageDescriptor, seen map[[2]protoreflect.FullName]bool) error {
	pair := [2]protoreflect.FullName{writer.FullName(), reader.FullName()}
	if seen[pair] {
		return nil
	}
	seen[pair] = true
	for i := range writer.Fields().Len() {
		w := writer.Fields().Get(i)
		switch r := reader.Fields().ByNumber(w.Number()); {
		case r == nil:
		case family(w.Kind()) != family(r.Kind()) || w.Cardinality() == protoreflect.Repeated && r.Cardinality() != protoreflect.Repeated:
			return fmt.Errorf("field %d of %s is written as %s, and would be read as %s", w.Number(), writer.FullName(), describe(w), describe(r))
		case w.Message() != nil:
			if err := checkFields(w.Message(), r.Message(), seen); err != nil {
				return err
			}
		}
	}
	return nil
}

// family is equal for the kinds that a field may change between.
func family(kind protoreflect.Kind) protoreflect.Kind {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.BoolKind, protoreflect.EnumKind:
		return protoreflect.Int64Kind
	case protoreflect.Sint32Kind:
		return protoreflect.Sint64Kind
	case protoreflect.Sfixed32Kind:
		return protoreflect.Fixed32Kind
	case protoreflect.Sfixed64Kind:
		return protoreflect.Fixed64Kind
	case protoreflect.StringKind:
		return protoreflect.BytesKind
	}
	return kind
}

func describe(field protoreflect.FieldDescriptor) string {
	if field.Cardinality() == protoreflect.Repeated {
		return fmt.Sprintf("repeated %v %s", field.Kind(), field.Name())
	}
	return fmt.Sprintf("%v %s", field.Kind(), field.Name())
}
