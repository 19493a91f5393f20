package avro

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/twmb/avro"
)

// checkType refuses a Go type that would lose a null, or that lacks a field of its schema, since every record would fail. The
// library finds the latter out only from a payload, so it is given one in which every list, map and optional field has something.
func checkType[T any](s *avro.Schema) error {
	if _, err := layoutOf(s, reflect.TypeFor[T]()); err != nil {
		return fmt.Errorf("the Go type %v does not fit it: %w", reflect.TypeFor[T](), err)
	}
	t := treeOf(s)
	_, err := s.Decode(t.appendSample(nil, t.root, map[*avro.SchemaNode]bool{}), new(T))
	// Any other error may be due to the sample's values.
	if misfit, ok := errors.AsType[*avro.SemanticError](err); ok && strings.Contains(misfit.Error(), "missing field") {
		return fmt.Errorf("the Go type %v does not fit it; each field needs a Go field with its name in an avro tag: %w", reflect.TypeFor[T](), err)
	}
	return nil
}

// largestSample ends a sample early, which is then only cut short.
const largestSample = 1 << 16

// appendSample appends zeros and empty strings. It enters no record that it is within.
func (t tree) appendSample(dst []byte, n *avro.SchemaNode, within map[*avro.SchemaNode]bool) []byte {
	switch n = t.defined(n); {
	case n.Type == "null" || within[n] || len(dst) > largestSample:
		return dst
	case isRecord(n):
		within[n] = true
		defer delete(within, n)
		for _, field := range children(n) {
			dst = t.appendSample(dst, field, within)
		}
		return dst
	case len(n.Branches) > 0:
		choices, chosen := t.choices(n), 0
		if len(choices) == 2 && (choices[0].Type == "null" && !within[choices[1]] || within[choices[0]]) {
			chosen = 1
		}
		return t.appendSample(append(dst, byte(2*chosen)), choices[chosen], within)
	case n.Items != nil && !within[t.defined(n.Items)]:
		dst = t.appendSample(append(dst, 2), n.Items, within)
	case n.Values != nil && !within[t.defined(n.Values)]:
		dst = t.appendSample(append(dst, 2, 0), n.Values, within)
	}
	size, isFixed := map[string]int{"float": 4, "double": 8, "fixed": min(n.Size, largestSample)}[n.Type]
	if !isFixed {
		size = 1
	}
	return append(dst, make([]byte, size)...)
}
