package dofn

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/resume"
)

// FormOf returns the form in which a person corrects an input of the type t, which is that in which a failure shows it.
func FormOf(t reflect.Type) resume.Form {
	switch {
	case t == RecordType:
		return resume.AsRecord
	case failure.ShowsAsText(t):
		return resume.AsText
	}
	return resume.AsJSON
}

// applyFix returns a stored input with a correction, given a second copy of it that it may change. A field that JSON
// leaves out keeps its value. One that the type lacks is refused: it is more likely misspelt than meant to be ignored.
func applyFix(fix []byte, form resume.Form, stored, scratch beam.T) (_ beam.T, err error) {
	t := reflect.TypeOf(stored)
	defer func() {
		if cause := recover(); cause != nil { // The type may have an UnmarshalJSON.
			err = fmt.Errorf("panic: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("the corrected input is no %v: %w", t, err)
		}
	}()
	if form == resume.AsText {
		return reflect.ValueOf(fix).Convert(t).Interface(), nil
	}
	if string(bytes.TrimSpace(fix)) == "null" {
		return nil, errors.New("it is null")
	}
	fresh, patched, decoder := reflect.New(t), reflect.New(t), json.NewDecoder(bytes.NewReader(fix))
	decoder.DisallowUnknownFields()
	patched.Elem().Set(reflect.ValueOf(scratch))
	if err := cmp.Or(decoder.Decode(fresh.Interface()), json.Unmarshal(fix, patched.Interface())); err != nil {
		return nil, err
	}
	if hasFields(fresh.Elem()) {
		keepUnnamed(fresh.Elem(), patched.Elem(), reflect.ValueOf(stored))
	}
	return fresh.Elem().Interface(), nil
}

// hasFields reports whether JSON sets a value field by field.
func hasFields(v reflect.Value) bool {
	v = reflect.Indirect(v)
	if v.Kind() != reflect.Struct {
		return false
	}
	t := reflect.PointerTo(v.Type())
	return !t.Implements(reflect.TypeFor[json.Unmarshaler]()) && !t.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// keepUnnamed gives fresh the stored fields that the JSON does not name: those are zero there, and not in patched. That one
// would not do as the result, since package json merges maps, and decodes a list's items over those before.
func keepUnnamed(fresh, patched, stored reflect.Value) {
	fresh, patched, stored = reflect.Indirect(fresh), reflect.Indirect(patched), reflect.Indirect(stored)
	for i := range fresh.NumField() {
		switch to, was := fresh.Field(i), stored.Field(i); {
		case hasFields(to) && hasFields(was) && (to.CanSet() || fresh.Type().Field(i).Anonymous):
			keepUnnamed(to, patched.Field(i), was)
		case to.CanSet() && to.IsZero() && !patched.Field(i).IsZero():
			to.Set(was)
		}
	}
}
