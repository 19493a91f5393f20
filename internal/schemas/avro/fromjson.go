package avro

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/avro"

	"github.com/weirstream/weir/internal/schemas/codec"
)

// FromJSON takes what [View.ToJSON] gives. A field that is left out gets its default.
func (v *View) FromJSON(text []byte) ([]byte, error) {
	document, err := codec.ParseJSON(text)
	if err == nil {
		document, err = v.native(v.root, document, shortName(fullName(v.root)))
	}
	if err != nil {
		return nil, err
	}
	payload, err := v.schema.AppendEncode([]byte{}, document)
	if v.isBare {
		payload = withoutLength(payload)
	}
	return payload, err
}

// native returns a value as the library takes it, which then checks all but the names.
func (v *View) native(n *avro.SchemaNode, value any, path string) (_ any, err error) {
	n = v.defined(n)
	if only := v.optional(n); only != nil && value != nil {
		value, err = v.native(only, value, path)
		return map[string]any{fullName(only): value}, err
	}
	object, isObject := value.(map[string]any)
	if n.Branches != nil && value != nil && (len(object) != 1 || v.member(n, slices.Collect(maps.Keys(object))[0]) == nil) {
		return nil, fmt.Errorf(`%s is a union, so it must name its type, as in {%q: …}`, path, fullName(v.defined(&n.Branches[len(n.Branches)-1])))
	}
	if list, ok := value.([]any); ok && n.Items != nil {
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = v.native(n.Items, list[i], fmt.Sprintf("%s[%d]", path, i))
		}
		return list, err
	}
	if !isObject {
		return nativeScalar(n, value, path)
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		member := v.member(n, name)
		if member == nil {
			return nil, fmt.Errorf("%s has no field %q", path, name)
		}
		if object[name], err = v.native(member, object[name], path+"."+name); err != nil {
			return nil, err
		}
	}
	return object, nil
}

func nativeScalar(n *avro.SchemaNode, value any, path string) (_ any, err error) {
	logical := ""
	if n.OkLogicalType() {
		logical = n.LogicalType
	}
	text, isText := value.(string)
	number, isNumber := value.(json.Number)
	switch isBinary := (n.Type == "bytes" || n.Type == "fixed") && !isDecimal(n) && logical != "uuid"; {
	case isNumber && (n.Type == "string" || n.Type == "enum" || isBinary):
		return nil, fmt.Errorf("%s must be in quotes", path)
	case (isText || isNumber) && (n.Type == "float" || n.Type == "double"):
		// The library would write a number that is too large as infinity.
		if value, err = strconv.ParseFloat(text+string(number), 8*wireSizes[n.Type]); err != nil {
			return nil, fmt.Errorf("%s must be a number that fits a %s", path, n.Type)
		}
	case !isText:
	case isBinary:
		if value, err = base64.StdEncoding.DecodeString(text); err != nil {
			return nil, fmt.Errorf("%s must be bytes in base64", path)
		}
	case isDecimal(n):
		// The library would take any other string for the decimal's bytes.
		value = json.Number(text)
		if !json.Valid([]byte(text)) || strings.Trim(text, "0123456789.-") != "" {
			return nil, fmt.Errorf(`%s must be a decimal number, such as "12.50"`, path)
		}
	case isTime(n) && isTooFine(text, logical):
		return nil, fmt.Errorf("%s is finer than a %s, and would be cut", path, logical)
	case strings.HasPrefix(logical, "local-"):
		value = text + "Z"
	}
	return value, nil
}

// isTooFine reports whether a time has a part that its logical type cannot hold.
func isTooFine(text, logical string) bool {
	if logical == "date" {
		return strings.Contains(text, ":")
	}
	_, fraction, _ := strings.Cut(strings.ReplaceAll(text, ",", "."), ".")
	if zone := strings.IndexAny(fraction, "Zz+-"); zone >= 0 {
		fraction = fraction[:zone]
	}
	unit := logical[strings.LastIndexByte(logical, '-')+1:]
	return len(strings.TrimRight(fraction, "0")) > map[string]int{"millis": 3, "micros": 6, "nanos": 9}[unit]
}
