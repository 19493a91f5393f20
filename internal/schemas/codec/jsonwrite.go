package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"unicode/utf8"
)

// AppendJSON appends what json.Marshal gives, but leaves <, > and & as they are, as other languages do.
func AppendJSON[T any](dst []byte, value T) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return out.Bytes()[:out.Len()-1], nil // It has ended the line.
}

// AppendElement is [AppendJSON] that refuses what that would silently change, and what [UnmarshalJSON] would not read.
func AppendElement[T any](dst []byte, value T) ([]byte, error) {
	data, err := AppendJSON(dst, value)
	if err == nil && isNull(data[len(dst):]) {
		data, err = AppendJSON(dst, emptyForNil(value))
	}
	if err != nil {
		return nil, err
	}
	text, err := checkJSON(data[len(dst):])
	switch {
	case err != nil:
		return nil, err
	case isNull(text):
		return nil, errNull
	// The escape stands for a byte that is not UTF-8, unless it comes from a json.RawMessage.
	case bytes.Contains(text, []byte(`\ufffd`)) && hasBrokenString(reflect.ValueOf(value), map[uintptr]bool{}):
		return nil, errors.New("it has a string that is not UTF-8")
	}
	return data, checkNames(text)
}

// emptyForNil is there since Go code, and Beam's coders, make no difference between a nil slice or map and an empty one.
func emptyForNil[T any](value T) T {
	switch v := reflect.ValueOf(&value).Elem(); {
	case v.Kind() == reflect.Slice && v.IsNil():
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	case v.Kind() == reflect.Map && v.IsNil():
		v.Set(reflect.MakeMap(v.Type()))
	}
	return value
}

// hasBrokenString looks at what JSON has of a value. seen has the pointers that it is within, as a type with its own marshaler may have circles.
func hasBrokenString(v reflect.Value, seen map[uintptr]bool) (found bool) {
	switch v.Kind() {
	case reflect.String:
		return !utf8.ValidString(v.String())
	case reflect.Interface:
		return hasBrokenString(v.Elem(), seen)
	case reflect.Pointer:
		if seen[v.Pointer()] {
			return false
		}
		seen[v.Pointer()] = true
		defer delete(seen, v.Pointer())
		return hasBrokenString(v.Elem(), seen)
	case reflect.Slice, reflect.Array, reflect.Map:
		for key, item := range v.Seq2() {
			found = found || hasBrokenString(key, seen) || hasBrokenString(item, seen)
		}
	case reflect.Struct:
		for field, member := range v.Fields() {
			isWritten := (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-"
			found = found || isWritten && hasBrokenString(member, seen)
		}
	default:
	}
	return found
}
