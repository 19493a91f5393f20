// Package jsonschema is the JSON Schema language, whose payloads are JSON that is checked.
package jsonschema

import (
	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/framed"
	"github.com/weirstream/weir/internal/schemas/registry"
)

// Format returns the format of a schema that given returns. If its text is empty, the registry's schemas are used alone.
func Format[T any](given func() (*registry.Schema, error)) codec.Format[T] {
	return framed.Definition[T]{Own: given, Compile: func(own *registry.Schema, use codec.Use) (_ framed.Language[T], err error) {
		l := language[T]{validates: use.Settings.Validate}
		if own.Text != "" {
			l.own, err = Compile(own)
		}
		return l, err
	}}.Format()
}

type language[T any] struct {
	own       *Validator // nil if the program has no schema
	validates bool
}

func (l language[T]) Name() string {
	if l.own == nil {
		return ""
	}
	return l.own.schema.Title
}

func (l language[T]) Reader(writer *registry.Schema, _ []int) (_ func([]byte) (T, error), err error) {
	if !l.validates {
		return codec.UnmarshalJSON[T], nil
	}
	v := l.own
	if v == nil {
		v, err = Compile(writer)
	}
	return func(payload []byte) (value T, err error) {
		if err := v.Validate(payload); err != nil {
			return value, err
		}
		return codec.UnmarshalJSON[T](payload)
	}, err
}

func (l language[T]) Writer(target *registry.Schema) (func([]byte, T) ([]byte, error), []int, error) {
	if !l.validates {
		return codec.AppendElement[T], nil, nil
	}
	v, err := Compile(target)
	return func(dst []byte, value T) ([]byte, error) {
		data, err := codec.AppendElement(dst, value)
		if err != nil {
			return nil, err
		}
		return data, v.Validate(data[len(dst):])
	}, nil, err
}
