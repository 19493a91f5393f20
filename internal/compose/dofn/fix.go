package dofn

import (
	"bytes"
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

// parseFix refuses a field that the type lacks, which is more likely misspelt than meant to be ignored.
func parseFix(fix []byte, t reflect.Type, form resume.Form) (_ beam.T, err error) {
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
	value, decoder := reflect.New(t), json.NewDecoder(bytes.NewReader(fix))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(value.Interface())
	return value.Elem().Interface(), err
}
