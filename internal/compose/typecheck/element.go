// Package typecheck refuses the element types that Beam would lose or fail on, and
// registers the others with Beam. Its errors are the rest of a sentence, which the
// caller starts with what it has checked.
package typecheck

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx/schema"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/weirstream/weir/internal/compose/exact"
	"github.com/weirstream/weir/internal/compose/kv"
)

// Element returns the rest of a sentence about t, unless Beam can send
// its values between workers and get them back whole.
func Element(t reflect.Type) error {
	err := checkCoded(t, nil)
	if err == nil {
		err = checkPointer(t)
	}
	if err != nil {
		return fmt.Errorf("%v does not suit Beam: %w", t, err)
	}
	return nil
}

// checkPointer refuses a pointer whose type Beam cannot write into a pipeline. It need not for one within a row or a KV.
func checkPointer(t reflect.Type) error {
	for t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Pointer || exact.IsRow(t) {
		return nil
	}
	if _, err := graphx.EncodeType(t); err != nil {
		return errors.New("a pointer to a bare map or array cannot be an element; make it a field of a struct")
	}
	return nil
}

// checkCoded checks a type that gets a coder of its own, as Beam picks it.
func checkCoded(t reflect.Type, within []reflect.Type) error {
	if slices.Contains(within, t) {
		return fmt.Errorf("%v contains itself; wrap it in a struct and register a coder for that with beam.RegisterCoder", t)
	}
	if _, err := typex.CheckConcrete(t); err != nil {
		return fmt.Errorf("%w; use a type that is plain data", err)
	}
	within = append(within, t)
	hasCoder := exact.HasOtherCoder(t)
	switch {
	case t.Kind() == reflect.Slice: // Beam ignores a coder for the slice itself.
		return checkCoded(t.Elem(), within)
	case hasCoder && kv.HasParts(t):
		return errors.Join(checkCoded(t.Field(0).Type, within), checkCoded(t.Field(1).Type, within))
	case hasCoder:
		return nil
	case t.Name() == "" && (t.Kind() == reflect.Map || t.Kind() == reflect.Array):
		return fmt.Errorf("a bare %v cannot be an element; make it a field of a struct", t.Kind())
	}
	// Asking for the schema of a type that contains itself overflows the stack.
	err := walkFields(t, t.String(), nil, func(reflect.Type, string) (bool, error) { return true, nil })
	if err == nil {
		err = walkFields(t, t.String(), nil, survivesRow)
	}
	if err != nil {
		return fmt.Errorf("%w, or register a coder for %v with beam.RegisterCoder", err, t)
	}
	return nil
}

// walkFields visits t and the types that Beam encodes as its parts, for as long as
// visit says to go deeper. It refuses a type that contains itself.
func walkFields(t reflect.Type, path string, within []reflect.Type, visit func(t reflect.Type, path string) (deeper bool, err error)) error {
	if slices.Contains(within, t) {
		return fmt.Errorf("%s makes the type recursive; flatten it", path)
	}
	if deeper, err := visit(t, path); err != nil || !deeper {
		return err
	}
	within = append(within, t)
	switch t.Kind() {
	case reflect.Map:
		if err := walkFields(t.Key(), path, within, visit); err != nil {
			return err
		}
		fallthrough
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return walkFields(t.Elem(), path, within, visit)
	case reflect.Struct:
		for field := range t.Fields() {
			if !IsEncoded(field) {
				continue
			}
			if err := walkFields(field.Type, path+"."+field.Name, within, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// IsEncoded reports whether Beam's rows, and JSON, look at a field.
func IsEncoded(field reflect.StructField) bool {
	return field.IsExported() || field.Anonymous && field.Type.Kind() == reflect.Struct
}

// hasSchemaKind refuses what Beam cannot put in a schema by itself.
func hasSchemaKind(t reflect.Type, path string) (bool, error) {
	switch t.Kind() {
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128, reflect.Uintptr, reflect.UnsafePointer:
		return false, fmt.Errorf("%s has the type %v, which has no encoding; use plain data of a concrete type", path, t)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Anonymous && !field.IsExported() && field.Type.Kind() == reflect.Pointer {
				return false, fmt.Errorf("%s embeds a pointer to the unexported %v; give the field an exported name", path, field.Type.Elem())
			}
		}
	}
	return true, nil
}

// survivesRow refuses what a Beam row cannot hold or would silently drop.
func survivesRow(t reflect.Type, path string) (bool, error) {
	_, err := hasSchemaKind(t, path)
	if err == nil && t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if !IsEncoded(field) && field.Name != "_" && field.Type.Size() > 0 {
				err = fmt.Errorf("%s.%s is unexported, so a shuffle would silently empty it; export it", path, field.Name)
				break
			}
		}
	}
	if err != nil && isLogicalType(t) {
		return false, nil
	}
	return true, err
}

// isLogicalType reports whether t has its own encoding within rows, as time.Time has.
func isLogicalType(t reflect.Type) bool {
	row, err := schema.FromType(reflect.StructOf([]reflect.StructField{{Name: "Field", Type: t}}))
	return err == nil && len(row.GetFields()) == 1 && row.GetFields()[0].GetType().GetLogicalType() != nil
}
