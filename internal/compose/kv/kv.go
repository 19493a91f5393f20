// Package kv makes, takes apart and encodes a weir.KV of any key and value types.
package kv

import (
	"reflect"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/exact"
)

// rootPackage is the import path of the package that declares KV.
var rootPackage, _, _ = strings.Cut(reflect.TypeFor[coder]().PkgPath(), "/internal/compose/")

// SplitFunction is Beam's name for the DoFn that calls [Split] and does nothing else.
var SplitFunction = rootPackage + ".splitKV"

// Is reports whether t is an instance of weir.KV.
func Is(t reflect.Type) bool {
	return strings.HasPrefix(t.Name(), "KV[") && t.PkgPath() == rootPackage
}

// HasParts reports whether t is an instance of weir.KV or weir.Windowed. Their first two
// fields are a key and a value, and each of their fields keeps its own coder.
func HasParts(t reflect.Type) bool {
	return Is(t) || strings.HasPrefix(t.Name(), "Windowed[") && t.PkgPath() == rootPackage
}

// Join returns the value of type t, for which [HasParts] holds, that starts with the given fields.
func Join(t reflect.Type, fields ...beam.T) beam.U {
	kv := reflect.New(t).Elem()
	for i, field := range fields {
		kv.Field(i).Set(as(kv.Field(i).Type(), field))
	}
	return kv.Interface()
}

// Group returns the KV of type t that holds key and a slice of all that next gives.
func Group(t reflect.Type, key beam.X, next func(*beam.Y) bool) beam.U {
	values := reflect.Zero(t.Field(1).Type)
	item := values.Type().Elem()
	for value := beam.Y(nil); next(&value); {
		values = reflect.Append(values, as(item, value))
	}
	return Join(t, key, values.Interface())
}

// Split returns the key and the value of a KV.
func Split(kv beam.T) (beam.X, beam.Y) {
	fields := reflect.ValueOf(kv)
	return fields.Field(0).Interface(), fields.Field(1).Interface()
}

// as returns what Beam has decoded as a value of the type t. Its panic fails the bundle.
func as(t reflect.Type, decoded beam.T) reflect.Value {
	restored, err := exact.Restore(decoded, t)
	if err != nil {
		panic(err)
	}
	return reflect.ValueOf(restored)
}
