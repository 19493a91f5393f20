package exact

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
)

// fieldMark ends the JSON of a value that does not read back from it. No compact
// JSON has this byte, and Beam's own decoder stops before it.
const fieldMark = '\n'

// encodeJSON writes the JSON that Beam would. If that is not the whole value, or there
// is none, fieldMark follows and then the value as a Beam row would hold it in a field.
//
// The planner knows this function by its name.
func encodeJSON(value beam.T) ([]byte, error) {
	t := reflect.TypeOf(value)
	form := formOf(t)
	text, err := json.Marshal(value)
	if err == nil && form.plain && !mayHideLoss(text) {
		return text, nil
	}
	field, ok := form.asField(value)
	if !ok {
		return text, err
	}
	if err == nil {
		if decoded, err := unmarshal(t, text); err == nil {
			if again, ok := form.asField(decoded); ok && bytes.Equal(again, field) {
				return text, nil
			}
		}
	}
	return slices.Concat(text, []byte{fieldMark}, field), nil
}

// decodeJSON reads what encodeJSON or Beam's JSON coder wrote.
func decodeJSON(t reflect.Type, data []byte) (beam.T, error) {
	_, field, marked := bytes.Cut(data, []byte{fieldMark})
	if !marked {
		return unmarshal(t, data)
	}
	form := formOf(t)
	if form.decodeField == nil {
		return nil, fmt.Errorf("the bytes are not those of a %v", t)
	}
	return form.decodeField(bytes.NewReader(field))
}

func unmarshal(t reflect.Type, text []byte) (beam.T, error) {
	value := reflect.New(t)
	if err := json.Unmarshal(text, value.Interface()); err != nil {
		return nil, err
	}
	return value.Elem().Interface(), nil
}

// mayHideLoss looks for what JSON puts in the place of a byte that is not
// UTF-8, and for a null, which also stands for a pointer to a nil slice or map.
func mayHideLoss(text []byte) bool {
	return bytes.Contains(text, []byte(`\ufffd`)) || bytes.Contains(text, []byte("\ufffd")) || bytes.Contains(text, []byte("null"))
}

// form is what is worked out once for a type.
type form struct {
	plain bool // See isPlain.
	// These are nil if a row cannot hold the type.
	encodeField func(any, io.Writer) error
	decodeField func(io.Reader) (any, error)
}

var forms sync.Map // reflect.Type to *form

func formOf(t reflect.Type) *form {
	if f, ok := forms.Load(t); ok {
		return f.(*form)
	}
	f := &form{plain: isPlain(t)}
	f.encodeField, _ = coder.RowFieldEncoderForType(t)
	f.decodeField, _ = coder.RowFieldDecoderForType(t)
	forms.Store(t, f)
	return f
}

// asField returns false for a value that a row cannot hold. Beam panics at some, such as a pointer to a nil pointer.
func (f *form) asField(value beam.T) (_ []byte, ok bool) {
	if f.encodeField == nil {
		return nil, false
	}
	defer func() { ok = recover() == nil && ok }()
	var field bytes.Buffer
	err := f.encodeField(value, &field)
	return field.Bytes(), err == nil
}

var ownJSON = []reflect.Type{
	reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler](),
	reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
}

// isPlain reports whether no method, tag or embedding shapes the JSON of t. A loss
// then shows in the text, which spares most values the trial of being read back.
func isPlain(t reflect.Type) bool {
	if t == reflect.TypeFor[json.Number]() || slices.ContainsFunc(ownJSON, reflect.PointerTo(t).Implements) {
		return false
	}
	switch t.Kind() {
	case reflect.Map:
		return isPlain(t.Key()) && isPlain(t.Elem())
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return isPlain(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Anonymous || field.Tag.Get("json") != "" || field.IsExported() && !isPlain(field.Type) {
				return false
			}
		}
	default:
	}
	return true
}

// containsItself is true of a type that Beam cannot make a row's coder for without overflowing the stack.
func containsItself(t reflect.Type, within []reflect.Type) bool {
	if slices.Contains(within, t) {
		return true
	}
	within = append(within, t)
	switch t.Kind() {
	case reflect.Map:
		return containsItself(t.Key(), within) || containsItself(t.Elem(), within)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return containsItself(t.Elem(), within)
	case reflect.Struct:
		for field := range t.Fields() {
			if (field.IsExported() || field.Anonymous) && containsItself(field.Type, within) {
				return true
			}
		}
	default:
	}
	return false
}
