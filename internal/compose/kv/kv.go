// Package kv makes, takes apart and encodes a weir.KV of any key and value types.
package kv

import (
	"reflect"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// rootPackage is the import path of the package that declares KV.
var rootPackage, _, _ = strings.Cut(reflect.TypeFor[coder]().PkgPath(), "/internal/compose/")

// Is reports whether t is an instance of weir.KV.
func Is(t reflect.Type) bool {
	return strings.HasPrefix(t.Name(), "KV[") && t.PkgPath() == rootPackage
}

// Join returns the KV of type t that holds key and value.
func Join(t reflect.Type, key beam.X, value beam.Y) beam.U {
	return newKV(t, reflect.ValueOf(key), reflect.ValueOf(value))
}

// Group returns the KV of type t that holds key and a slice of all that next gives.
func Group(t reflect.Type, key beam.X, next func(*beam.Y) bool) beam.U {
	values := reflect.Zero(t.Field(1).Type)
	for value := beam.Y(nil); next(&value); {
		values = reflect.Append(values, reflect.ValueOf(value))
	}
	return newKV(t, reflect.ValueOf(key), values)
}

// Split returns the key and the value of a KV.
func Split(kv beam.T) (beam.X, beam.Y) {
	fields := reflect.ValueOf(kv)
	return fields.Field(0).Interface(), fields.Field(1).Interface()
}

func newKV(t reflect.Type, key, value reflect.Value) beam.U {
	kv := reflect.New(t).Elem()
	kv.Field(0).Set(key)
	kv.Field(1).Set(value)
	return kv.Interface()
}
