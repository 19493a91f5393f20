package exact

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// RenameType is the way out for a type that Beam takes for another.
const RenameType = "give the type a short name that no other has, or register a coder for it with beam.RegisterCoder"

// Restore returns an element that Beam has decoded as a value of its own type t.
// Of a slice, a pipeline records only the coder of its items. So a json.RawMessage
// comes out of a shuffle as a []byte, and a []Tags as a [][]string.
func Restore(element beam.T, t reflect.Type) (beam.T, error) {
	if element == nil {
		return element, nil
	}
	restored, ok := restore(reflect.ValueOf(element), t)
	if !ok {
		return element, fmt.Errorf("a %s has been decoded as a %s; %s", FullName(t), FullName(reflect.TypeOf(element)), RenameType)
	}
	return restored.Interface(), nil
}

var rawMessage = reflect.TypeFor[json.RawMessage]()

func restore(value reflect.Value, t reflect.Type) (_ reflect.Value, ok bool) {
	from := value.Type()
	switch {
	case t.Kind() == reflect.Interface:
		return value, from.Implements(t)
	case from.Kind() != t.Kind():
		return value, false
	case t == rawMessage && value.Len() == 0:
		// Beam decodes a nil slice as an empty one. Of the two, only nil is valid JSON.
		return reflect.Zero(t), true
	case from == t:
		return value, true
	case from.ConvertibleTo(t):
		return value.Convert(t), true
	case t.Kind() != reflect.Slice:
		return value, false
	}
	restored := reflect.MakeSlice(t, value.Len(), value.Len())
	for i := range value.Len() {
		item, ok := restore(value.Index(i), t.Elem())
		if !ok {
			return value, false
		}
		restored.Index(i).Set(item)
	}
	return restored, true
}

// FullName names a type with its package's path, which tells apart two that Beam does not.
func FullName(t reflect.Type) string {
	switch {
	case t.PkgPath() != "":
		return t.PkgPath() + "." + t.Name()
	case t.Kind() == reflect.Pointer:
		return "*" + FullName(t.Elem())
	case t.Kind() == reflect.Slice:
		return "[]" + FullName(t.Elem())
	}
	return t.String()
}
