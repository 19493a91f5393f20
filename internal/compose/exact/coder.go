package exact

import (
	"io"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"
)

func init() {
	beam.RegisterFunction(encodeJSON)
	beam.RegisterFunction(decodeJSON)
}

// Register gives t this package's coder, if Beam would use JSON for it and that can lose something.
// It must come after the user's coders: Beam prefers it to one for an interface that t implements.
func Register(t reflect.Type) {
	if replacesJSON(t) {
		coder.RegisterCoder(t, encodeJSON, decodeJSON)
	}
}

// HasOtherCoder reports whether t has a registered coder other than this package's.
func HasOtherCoder(t reflect.Type) bool {
	c := coder.LookupCustomCoder(t)
	return c != nil && c.Enc.Fn.Name() != reflectx.FunctionName(encodeJSON)
}

// IsRow reports whether Beam encodes t as a row, unless it has a coder.
func IsRow(t reflect.Type) bool {
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct
}

func replacesJSON(t reflect.Type) bool {
	if IsRow(t) || HasOtherCoder(t) || containsItself(t, nil) {
		return false
	}
	switch t.Kind() {
	case reflect.Slice, reflect.Interface:
		return false
	case reflect.Map, reflect.Array, reflect.Pointer:
		return true
	case reflect.String, reflect.Float32, reflect.Float64:
		return t.PkgPath() != ""
	default:
		return !isPlain(t)
	}
}

// coderOf returns nil if Beam's own choice will do.
func coderOf(t reflect.Type) *coder.Coder {
	switch {
	case containsItself(t, nil):
	case t.Kind() == reflect.Slice:
		if item := coderOf(t.Elem()); item != nil {
			return &coder.Coder{Kind: coder.Iterable, T: typex.New(t), Components: []*coder.Coder{item}}
		}
	case replacesJSON(t):
		if custom, err := coder.NewCustomCoder("json", t, encodeJSON, decodeJSON); err == nil {
			return coder.CoderFrom(custom)
		}
	}
	return nil
}

// NewEncoder is [beam.NewElementEncoder] as it is after [Register], also in a program that declares no step of t.
func NewEncoder(t reflect.Type) beam.ElementEncoder {
	if c := coderOf(t); c != nil {
		return encoder{exec.MakeElementEncoder(c)}
	}
	return beam.NewElementEncoder(t)
}

// NewDecoder is the counterpart of [NewEncoder].
func NewDecoder(t reflect.Type) beam.ElementDecoder {
	if c := coderOf(t); c != nil {
		return decoder{exec.MakeElementDecoder(c)}
	}
	return beam.NewElementDecoder(t)
}

type encoder struct{ sdk exec.ElementEncoder }

func (e encoder) Encode(element any, w io.Writer) error {
	return e.sdk.Encode(&exec.FullValue{Elm: element}, w)
}

type decoder struct{ sdk exec.ElementDecoder }

func (d decoder) Decode(r io.Reader) (any, error) {
	var value exec.FullValue
	err := d.sdk.DecodeTo(r, &value)
	return value.Elm, err
}
