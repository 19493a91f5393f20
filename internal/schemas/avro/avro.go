// Package avro is the Avro language: payloads as Go types for the steps, and as JSON for the command.
package avro

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/framed"
	"github.com/weirstream/weir/internal/schemas/registry"
)

// Format returns the format of a schema that given returns. If its text is empty, the schema is that of T.
func Format[T any](given func() (*registry.Schema, error)) codec.Format[T] {
	own, err := given()
	derived := err == nil && own.Text == ""
	if derived {
		given = sync.OnceValues(func() (*registry.Schema, error) {
			s, err := avro.SchemaFor[T]()
			if err != nil {
				return nil, fmt.Errorf("no schema follows from the Go type, so give one: %w", err)
			}
			return &registry.Schema{Type: sr.TypeAvro, Text: s.String()}, nil
		})
	}
	return framed.Definition[T]{Own: given, Compile: func(own *registry.Schema, use codec.Use) (framed.Language[T], error) {
		s, err := parse(own)
		if err == nil && !derived {
			err = checkType[T](s)
		}
		return language[T]{own: s, derived: derived}, err
	}}.Format()
}

func parse(s *registry.Schema) (*avro.Schema, error) {
	var named avro.SchemaCache
	for _, r := range s.Imports() {
		if _, err := named.Parse(r.Text); err != nil {
			return nil, fmt.Errorf("its reference %q: %w", r.Name, err)
		}
	}
	return named.Parse(s.Text)
}

type language[T any] struct {
	own     *avro.Schema
	derived bool
}

func (l language[T]) Name() string {
	if root := l.own.Root(); isNamed(root) {
		return fullName(root)
	}
	return ""
}

func (l language[T]) Reader(source *registry.Schema, _ []int) (func([]byte) (T, error), error) {
	writer, err := parse(source)
	if err != nil {
		return nil, err
	}
	r := reading{schema: writer, options: []avro.Opt{avro.SkipUnknown()}}
	if l.derived {
		// A Go type says too little to be a reader's schema: a string may stand for an enum, a decimal or a UUID.
		err = checkFields(writer, l.own)
		r.layout, _ = layoutOf(writer, reflect.TypeFor[T]()) // A field that may be null fails only the records in which it is.
	} else {
		r, err = resolve(writer, l.own, toRead)
	}
	isBare := isBytes(writer)
	return func(payload []byte) (value T, err error) {
		if isBare {
			payload = withLength(payload)
		}
		err = r.decode(payload, &value)
		return value, err
	}, err
}

func (l language[T]) Writer(source *registry.Schema) (func([]byte, T) ([]byte, error), []int, error) {
	target, err := parse(source)
	if err != nil {
		return nil, nil, err
	}
	write, err := l.writerFor(target)
	if !isBytes(target) {
		return write, nil, err
	}
	return func(dst []byte, value T) ([]byte, error) {
		payload, err := write(nil, value)
		return append(dst, withoutLength(payload)...), err
	}, nil, err
}

func (l language[T]) writerFor(target *avro.Schema) (func([]byte, T) ([]byte, error), error) {
	// The element is written with the program's schema, and read as the target's reader would.
	r, err := resolve(l.own, target, toWrite)
	write := func(dst []byte, value T) ([]byte, error) {
		data, err := l.own.AppendEncode(dst, &value)
		if err != nil {
			return nil, err
		}
		return data, r.layout.checkWritten(data[len(dst):])
	}
	if err != nil || string(target.Canonical()) == string(l.own.Canonical()) {
		return write, err
	}
	r.options = []avro.Opt{avro.TaggedUnions()}
	return func(dst []byte, value T) ([]byte, error) {
		var resolved any
		payload, err := write(nil, value)
		if err == nil {
			err = r.decode(payload, &resolved)
		}
		if err != nil {
			return nil, err
		}
		return target.AppendEncode(dst, resolved)
	}, nil
}

// reading is a way to decode a writer's payloads.
type reading struct {
	schema  *avro.Schema
	options []avro.Opt
	layout  *layout // of the writer's schema
	// narrow, if not nil, is the reader's schema, which lacks some symbols that schema lets through.
	narrow *tree
}

func (r reading) decode(payload []byte, into any) error {
	if err := r.layout.checkRead(payload); err != nil {
		return err
	}
	_, err := r.schema.Decode(payload, into, r.options...)
	if err == nil && r.narrow != nil {
		var value any
		if _, err = r.schema.Decode(payload, &value, avro.TaggedUnions()); err == nil {
			err = r.narrow.checkSymbols(r.narrow.root, value)
		}
	}
	return err
}
