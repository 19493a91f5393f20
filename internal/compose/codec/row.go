package codec

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
)

// Row is Beam's row coder for a struct of plain fields, at a third of the cost. It
// has no errors: what it declines goes to Beam's. It is not safe for concurrent use.
type Row struct {
	kinds []reflect.Kind
	// hasSlices is set if a field can be nil.
	hasSlices bool
	room      reflect.Value

	// A time is left to whichever coder Beam has for it.
	encodeTime func(any, io.Writer) error
	decodeTime func(io.Reader) (any, error)
	out        appender
	in         bytes.Reader
}

// plainFields are the types of the fields that a Row takes. A type with another name might have a coder of its own.
var plainFields = map[reflect.Type]bool{
	reflect.TypeFor[string](): true, reflect.TypeFor[[]byte](): true, reflect.TypeFor[bool](): true, reflect.TypeFor[float64](): true,
	reflect.TypeFor[int](): true, reflect.TypeFor[int32](): true, reflect.TypeFor[int64](): true, timeType: true,
}

var timeType = reflect.TypeFor[time.Time]()

// NewRow is for a type that Beam encodes as a row. It returns nil unless that is a struct of plain fields.
func NewRow(t reflect.Type) *Row {
	if t.Kind() != reflect.Struct || !hasDefaultRows(t) {
		return nil
	}
	r := &Row{room: reflect.New(t).Elem()}
	for field := range t.Fields() {
		if !plainFields[field.Type] || !field.IsExported() || field.Anonymous {
			return nil
		}
		r.kinds, r.hasSlices = append(r.kinds, field.Type.Kind()), r.hasSlices || field.Type.Kind() == reflect.Slice
	}
	var encodeErr, decodeErr error
	r.encodeTime, encodeErr = coder.RowFieldEncoderForType(timeType)
	r.decodeTime, decodeErr = coder.RowFieldDecoderForType(timeType)
	if encodeErr != nil || decodeErr != nil {
		return nil
	}
	return r
}

// hasDefaultRows reports false if the program has registered a schema provider for t. Beam has no way to ask, so
// this compares the encoders' code: all those that Beam builds by reflection are closures of one function.
func hasDefaultRows(t reflect.Type) bool {
	own, err := coder.RowEncoderForStruct(t)
	usual, usualErr := coder.RowEncoderForStruct(reflect.TypeFor[struct{}]())
	return err == nil && usualErr == nil && reflect.ValueOf(own).Pointer() == reflect.ValueOf(usual).Pointer()
}

// Append appends a value's encoding, or returns dst and false.
func (r *Row) Append(dst []byte, value beam.T) (_ []byte, ok bool) {
	v := reflect.ValueOf(value)
	if !v.IsValid() || v.Type() != r.room.Type() {
		return dst, false
	}
	b := r.appendHeader(dst, v)
	for i, kind := range r.kinds {
		switch f := v.Field(i); kind {
		case reflect.String:
			b = AppendField(b, f.String())
		case reflect.Slice:
			if !f.IsNil() {
				b = AppendField(b, f.Bytes())
			}
		case reflect.Bool:
			if b = append(b, 0); f.Bool() {
				b[len(b)-1] = 1
			}
		case reflect.Float64:
			b = binary.BigEndian.AppendUint64(b, math.Float64bits(f.Float()))
		case reflect.Struct:
			r.out.b = b
			err := r.encodeTime(f.Interface(), &r.out)
			if b, r.out.b = r.out.b, nil; err != nil {
				return dst, false
			}
		default:
			b = binary.AppendUvarint(b, uint64(f.Int()))
		}
	}
	return b, true
}

// appendHeader appends the number of fields and, as bytes, a bit for each that is nil, or nothing if none is.
func (r *Row) appendHeader(dst []byte, v reflect.Value) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(r.kinds)))
	var nils []byte
	for i := 0; r.hasSlices && i < len(r.kinds); i++ {
		if r.kinds[i] != reflect.Slice || !v.Field(i).IsNil() {
			continue
		}
		if nils == nil {
			nils = make([]byte, (len(r.kinds)+7)/8)
		}
		nils[i/8] |= 1 << (i % 8)
	}
	return AppendField(dst, nils)
}

// Read takes the first value off src, and copies what it keeps.
func (r *Row) Read(src []byte) (value beam.T, rest []byte, ok bool) {
	defer r.room.SetZero()
	in := Reader{Rest: src}
	count, nils := in.Uvarint(), in.Field()
	if count != uint64(len(r.kinds)) || len(nils) > len(r.kinds) {
		return nil, nil, false
	}
	for i := 0; i < len(r.kinds) && in.Err == nil; i++ {
		if !coder.IsFieldNil(nils, i) {
			r.readField(r.room.Field(i), &in)
		}
	}
	if in.Err != nil {
		return nil, nil, false
	}
	return r.room.Interface(), in.Rest, true
}

func (r *Row) readField(f reflect.Value, in *Reader) {
	switch f.Kind() {
	case reflect.String:
		f.SetString(string(in.Field()))
	case reflect.Slice:
		f.SetBytes(append([]byte{}, in.Field()...))
	case reflect.Bool:
		b := in.Byte()
		if f.SetBool(b == 1); b > 1 {
			in.Err = ErrDamaged
		}
	case reflect.Float64:
		if len(in.Rest) < 8 {
			in.Err = ErrDamaged
			return
		}
		f.SetFloat(math.Float64frombits(binary.BigEndian.Uint64(in.Rest)))
		in.Rest = in.Rest[8:]
	case reflect.Struct:
		r.in.Reset(in.Rest)
		t, err := r.decodeTime(&r.in)
		if in.Rest, in.Err = in.Rest[len(in.Rest)-r.in.Len():], err; err == nil {
			f.Set(reflect.ValueOf(t))
		}
		r.in.Reset(nil)
	default:
		f.SetInt(int64(in.Uvarint()))
	}
}
