package hosted

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/typecheck"
)

// EncodeFields returns the exported fields of the struct that config points to, as
// they travel to a worker.
func EncodeFields(config reflect.Value) (json.RawMessage, error) {
	if config.IsNil() {
		return nil, fmt.Errorf("its %v is nil; pass &%v{}", config.Type(), config.Type().Elem())
	}
	fields, err := json.Marshal(config.Interface())
	if err == nil {
		_, err = decodeFields(config.Type().Elem(), fields)
	}
	if err != nil {
		return nil, fmt.Errorf("the exported fields of %v must reach a worker as JSON; "+
			"make other values in Setup and keep them in unexported fields: %w", config.Type().Elem(), err)
	}
	return fields, nil
}

// decodeFields returns a pointer to a new t with the given exported fields.
func decodeFields(t reflect.Type, fields json.RawMessage) (reflect.Value, error) {
	value := reflect.New(t)
	return value, json.Unmarshal(fields, value.Interface())
}

// CheckStruct checks the configuration of a struct step, which [EncodeFields] has
// accepted, and returns the collections of its side inputs.
func CheckStruct(config reflect.Value, sideTypes SideTypes) ([]beam.PCollection, error) {
	name := config.Type().Elem().String()
	err := checkSent(config.Elem(), name, true, sideTypes)
	var sources []beam.PCollection
	for field, side := range sideFields(config, sideTypes) {
		if sideErr := side.check(); sideErr != nil {
			err = errors.Join(err, fmt.Errorf("the side input %s.%s %w", name, field, sideErr))
		}
		sources = append(sources, side.From)
	}
	return sources, err
}

// checkSent refuses a configuration with a value that would not reach a worker.
// It runs after json.Marshal has shown that the value has no cycle.
func checkSent(v reflect.Value, path string, top bool, sideTypes SideTypes) (err error) {
	t := v.Type()
	if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return checkSent(v.Elem(), path, false, sideTypes)
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, element := range v.Seq2() {
			if err := checkSent(element, path, false, sideTypes); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			path := path + "." + field.Name
			switch {
			case isSide(field, sideTypes) && top:
			case isSide(field, sideTypes):
				err = fmt.Errorf("%s is nested; make each side input an exported field of the step's own struct", path)
			case typecheck.IsEncoded(field) && field.Tag.Get("json") != "-":
				err = checkSent(value, path, false, sideTypes)
			case !value.IsZero():
				err = fmt.Errorf("%s is set but would not reach a worker; export it, or set it in Setup", path)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
