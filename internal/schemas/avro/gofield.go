package avro

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

func canBeNil(t reflect.Type) bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map}, t.Kind())
}

func pointee(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// itemType returns nil unless a type is a slice, an array or a map.
func itemType(t reflect.Type) reflect.Type {
	if t = pointee(t); t == nil || t.Kind() != reflect.Slice && t.Kind() != reflect.Array && t.Kind() != reflect.Map {
		return nil
	}
	return t.Elem()
}

// fieldType returns the type that the library reads a record's field into, or nil.
// It has that one's rule: a field with a tag wins over one without, and then the shallowest.
func fieldType(t reflect.Type, name string) (untagged reflect.Type) {
	if t = pointee(t); t == nil || t.Kind() != reflect.Struct {
		return itemType(t)
	}
	structs := []reflect.Type{t}
	for i := 0; i < len(structs); i++ {
		for field := range structs[i].Fields() {
			tag := strings.Split(field.Tag.Get("avro"), ",")
			inner, isInline := pointee(field.Type), field.Anonymous && tag[0] == "" || slices.Contains(tag[1:], "inline")
			switch {
			case isInline && inner.Kind() == reflect.Struct:
				if !slices.Contains(structs, inner) {
					structs = append(structs, inner)
				}
			case !field.IsExported() || cmp.Or(tag[0], field.Name) != name:
			case tag[0] != "":
				return field.Type
			case untagged == nil:
				untagged = field.Type
			}
		}
	}
	return untagged
}
