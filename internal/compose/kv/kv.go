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

// Join returns the KV of type t that holds key and value.
func Join(t reflect.Type, key beam.X, value beam.Y) beam.U {
	kv := reflect.New(t).Elem()
	kv.Field(0).Set(as(kv.Field(0).Type(), key))
	kv.Field(1).Set(as(kv.Field(1).Type(), value))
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
