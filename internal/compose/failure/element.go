package failure

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// formatElement gives text as it is and anything else as JSON, if it has one.
func formatElement(element any) string {
	value := reflect.ValueOf(element)
	switch {
	case !value.IsValid() || !ShowsAsText(value.Type()):
	case value.Kind() == reflect.String:
		return value.String()
	default:
		return string(value.Bytes())
	}

	text, err := Marshal(element)
	if err == nil && (bytes.Contains(text, []byte(`\ufffd`)) || bytes.ContainsRune(text, '\ufffd')) {
		// JSON puts this character in the place of bytes that are not UTF-8.
		text, err = Marshal(withEscapedStrings(value).Interface())
	}
	if err == nil {
		return string(text)
	}
	// fmt would follow a cycle until the stack overflows, and would print what a
	// failed MarshalJSON is there to hide.
	_, refused := errors.AsType[*json.MarshalerError](err)
	if refused || strings.Contains(err.Error(), "encountered a cycle") {
		return fmt.Sprintf("<input element unavailable: this %T has no JSON>", element)
	}
	return fmt.Sprintf("%+v", element)
}

// ShowsAsText reports whether an element of the type t is shown as it is, and not as JSON.
func ShowsAsText(t reflect.Type) bool {
	return !marshalsItself(reflect.Zero(t)) && (t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8)
}

func marshalsItself(value reflect.Value) bool {
	return value.IsValid() && (value.Type().Implements(reflect.TypeFor[json.Marshaler]()) ||
		value.Type().Implements(reflect.TypeFor[encoding.TextMarshaler]()))
}

// withEscapedStrings copies value, escaping the strings that its JSON shows. It
// goes only where encoding/json does, so it ends for any value that has a JSON.
func withEscapedStrings(value reflect.Value) reflect.Value {
	t := value.Type()
	if value.IsZero() || marshalsItself(value) || value.CanAddr() && marshalsItself(value.Addr()) {
		return value
	}
	clone := reflect.New(t).Elem()
	clone.Set(value)
	switch t.Kind() {
	case reflect.String:
		clone.SetString(escape(value.String()))
	case reflect.Interface:
		clone.Set(withEscapedStrings(value.Elem()))
	case reflect.Pointer:
		clone.Set(reflect.New(t.Elem()))
		clone.Elem().Set(withEscapedStrings(value.Elem()))
	case reflect.Slice, reflect.Array:
		if t.Kind() == reflect.Slice {
			clone.Set(reflect.MakeSlice(t, value.Len(), value.Len()))
		}
		for i := range value.Len() {
			clone.Index(i).Set(withEscapedStrings(value.Index(i)))
		}
	case reflect.Map:
		clone.Set(reflect.MakeMap(t))
		for key, entry := range value.Seq2() {
			clone.SetMapIndex(withEscapedStrings(key), withEscapedStrings(entry))
		}
	case reflect.Struct:
		escapeFields(clone)
	default:
	}
	return clone
}

func escapeFields(clone reflect.Value) {
	for field, value := range clone.Fields() {
		switch {
		case field.Tag.Get("json") == "-":
		case value.CanSet():
			value.Set(withEscapedStrings(value))
		case field.Anonymous && value.Kind() == reflect.Struct:
			escapeFields(value)
		}
	}
}

// Marshal is json.Marshal, except that it leaves <, > and & readable.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
