package schema

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// EncodeKey returns the bytes that a key may have, given as a person types it: a string as it is, and
// anything else as JSON. A field that is left out has its zero value. There may be two results, since
// the description of Beam's JSON coder does not say whether its type is a string.
func EncodeKey(t *Type, text string) (encodings [][]byte, err error) {
	quoted, _ := json.Marshal(text)
	switch {
	case t.Kind == String || t.Kind == Bytes:
		return [][]byte{appendPrefixed(nil, []byte(text))}, nil
	case t.isJSON():
		var compact bytes.Buffer
		if encodings = [][]byte{appendPrefixed(nil, quoted)}; json.Compact(&compact, []byte(text)) == nil {
			encodings = append(encodings, appendPrefixed(nil, compact.Bytes()))
		}
		return encodings, nil
	case t.Kind == Number:
		quoted = []byte(text) // A number such as +5 is no JSON.
	case json.Valid([]byte(text)):
		quoted = []byte(text)
	}
	encoded, err := encode(nil, t, quoted)
	return [][]byte{encoded}, err
}

func appendPrefixed(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

func isNull(value json.RawMessage) bool { return value == nil || string(value) == "null" }

// decodeJSON leaves the zero value for a null.
func decodeJSON[T string | bool | time.Time | []json.RawMessage | map[string]json.RawMessage](value json.RawMessage, what string) (decoded T, err error) {
	if !isNull(value) && json.Unmarshal(value, &decoded) != nil {
		err = fmt.Errorf("%s is not %s", value, what)
	}
	return decoded, err
}

func encode(dst []byte, t *Type, value json.RawMessage) ([]byte, error) {
	switch {
	case t.isJSON():
		var compact bytes.Buffer
		err := json.Compact(&compact, value)
		return appendPrefixed(dst, compact.Bytes()), err
	case t.Prefixed:
		inner, err := encode(nil, t.Bare(), value)
		return appendPrefixed(dst, inner), err
	case t.isTime():
		at, err := decodeJSON[time.Time](value, "a time in RFC 3339")
		return appendPrefixed(append(dst, 1, 0), []byte(at.Format(time.RFC3339Nano))), err
	}
	switch t.Kind {
	case Absent:
		return dst, nil
	case String, Bytes:
		text, err := decodeJSON[string](value, "a string")
		return appendPrefixed(dst, []byte(text)), err
	case Bool:
		set, err := decodeJSON[bool](value, "true or false")
		if set {
			return append(dst, 1), err
		}
		return append(dst, 0), err
	case Number:
		return t.number.parse(dst, value)
	case Nullable:
		if isNull(value) {
			return append(dst, 0), nil
		}
		return encode(append(dst, 1), t.Parts[0], value)
	case List:
		return encodeList(dst, t, value)
	case Pair, Tuple:
		return encodeFields(dst, []Field{{Name: "Key", Type: t.Parts[0]}, {Name: "Value", Type: t.Parts[1]}}, value, false)
	case Row:
		return encodeFields(dst, t.Fields, value, true)
	default:
		return nil, errors.New("only the program can encode such a key")
	}
}

func (n number) parse(dst []byte, value json.RawMessage) (_ []byte, err error) {
	text, u, what := string(value), uint64(0), "a number"
	switch {
	case isNull(value):
	case n.class == signed:
		var i int64
		i, err = strconv.ParseInt(text, 10, n.bits)
		u, what = uint64(i), fmt.Sprintf("an integer of %d bits", n.bits)
	case n.class == unsigned:
		u, err = strconv.ParseUint(text, 10, n.bits)
		what = fmt.Sprintf("an unsigned integer of %d bits", n.bits)
	default:
		var f float64
		f, err = strconv.ParseFloat(text, n.bits)
		u = math.Float64bits(f)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not %s", cmp.Or(text, "an empty text"), what)
	}
	return n.append(dst, u, n), nil
}

func encodeList(dst []byte, t *Type, value json.RawMessage) ([]byte, error) {
	items, err := decodeJSON[[]json.RawMessage](value, "a list")
	if isNull(value) {
		items = make([]json.RawMessage, t.Length)
	} else if err == nil && t.Length > 0 && len(items) != t.Length {
		err = fmt.Errorf("%s is not a list of %d", value, t.Length)
	}
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(items)))
	for i := 0; i < len(items) && err == nil; i++ {
		dst, err = encode(dst, t.Parts[0], items[i])
	}
	return dst, err
}

// encodeFields writes a row's header, which says what is nil, if it is one.
func encodeFields(dst []byte, fields []Field, value json.RawMessage, isRow bool) ([]byte, error) {
	var names []string
	for _, field := range fields {
		if field.Name != Blank {
			names = append(names, field.Name)
		}
	}
	given, err := decodeJSON[map[string]json.RawMessage](value, "a JSON object with the fields "+strings.Join(names, ", "))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("it has no field %q, but %s", name, strings.Join(names, ", "))
		}
	}
	var body, nils []byte
	for i := 0; i < len(fields) && err == nil; i++ {
		field := fields[i]
		canBeNil := field.Pointer || field.Kind == Bytes || field.Kind == Map || field.Kind == List && field.Length == 0
		if isRow && canBeNil && isNull(given[field.Name]) {
			nils = append(nils, make([]byte, i/8+1-len(nils))...)
			nils[i/8] |= 1 << (i % 8)
		} else if body, err = encode(body, field.Type, given[field.Name]); err != nil {
			err = fmt.Errorf("field %s: %w", field.Name, err)
		}
	}
	if isRow {
		dst = appendPrefixed(binary.AppendUvarint(dst, uint64(len(fields))), nils)
	}
	return append(dst, body...), err
}
