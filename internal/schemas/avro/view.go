package avro

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/avro"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/registry"
)

// View turns one schema's payloads into JSON that a person can edit, and back. Avro's own JSON encoding is not
// that: it has a time as a count, and a decimal as a string of bytes.
type View struct {
	reading
	tree
	isBare bool
}

// NewView compiles a schema.
func NewView(s *registry.Schema) (*View, error) {
	schema, err := parse(s)
	if err != nil {
		return nil, err
	}
	r := reading{schema: schema, options: []avro.Opt{avro.TaggedUnions()}}
	r.layout, _ = layoutOf(schema, nil)
	return &View{r, treeOf(schema), isBytes(schema)}, nil
}

// ToJSON has a record's fields in the schema's order. It fails for a payload that JSON would not show whole.
func (v *View) ToJSON(payload []byte) ([]byte, error) {
	if v.isBare {
		payload = withLength(payload)
	}
	var value any
	if err := v.decode(payload, &value); err != nil {
		return nil, err
	}
	return v.appendJSON(nil, v.root, value)
}

func (v *View) appendJSON(dst []byte, n *avro.SchemaNode, value any) (_ []byte, err error) {
	n = v.defined(n)
	switch value := value.(type) {
	case []any:
		dst = append(dst, '[')
		for i := 0; i < len(value) && err == nil; i++ {
			dst, err = v.appendJSON(append(dst, ","[:min(i, 1)]...), n.Items, value[i])
		}
		return append(dst, ']'), err
	case map[string]any:
		if only := v.optional(n); only != nil {
			return v.appendJSON(dst, only, value[fullName(only)])
		}
		names := slices.Sorted(maps.Keys(value))
		for i, field := range n.Fields {
			names[i] = field.Name
		}
		dst = append(dst, '{')
		for i := 0; i < len(names) && err == nil; i++ {
			if dst, err = appendScalar(append(dst, ","[:min(i, 1)]...), n, names[i]); err == nil {
				dst, err = v.appendJSON(append(dst, ':'), v.member(n, names[i]), value[names[i]])
			}
		}
		return append(dst, '}'), err
	}
	return appendScalar(dst, n, value)
}

const localTime = "2006-01-02T15:04:05.999999999"

func appendScalar(dst []byte, n *avro.SchemaNode, value any) ([]byte, error) {
	switch v := value.(type) {
	case string:
		if !utf8.ValidString(v) {
			return nil, errNotText
		}
	case float32:
		value = finite(v)
	case float64:
		value = finite(v)
	case *big.Rat:
		digits, _ := v.FloatPrec()
		value = v.FloatString(max(digits, n.Scale))
	case time.Time:
		value = timeOf(n.LogicalType, v)
	case time.Duration:
		value = v.Microseconds()
		if n.Type == "int" {
			value = v.Milliseconds()
		}
	case [16]byte:
		value = fmt.Sprintf("%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:])
	case avro.Duration:
		encoded := v.Bytes()
		value = base64.StdEncoding.EncodeToString(encoded[:])
	}
	return codec.AppendJSON(dst, value)
}

// finite returns a number that JSON lacks as a string.
func finite[F float32 | float64](f F) any {
	if math.IsNaN(float64(f)) || math.IsInf(float64(f), 0) {
		return strconv.FormatFloat(float64(f), 'g', -1, 64)
	}
	return f
}

// timeOf returns a time as text, or as Avro's count if its year has not four digits.
func timeOf(logicalType string, t time.Time) any {
	switch fits := t.Year() >= 0 && t.Year() <= 9999; {
	case logicalType == "date" && fits:
		return t.Format(time.DateOnly)
	case strings.HasPrefix(logicalType, "local-") && fits:
		return t.Format(localTime)
	case fits:
		return t.Format(time.RFC3339Nano)
	case logicalType == "date":
		return t.Unix() / (24 * 60 * 60)
	case strings.HasSuffix(logicalType, "-millis"):
		return t.UnixMilli()
	}
	return t.UnixMicro()
}
