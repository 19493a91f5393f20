package avro

import (
	"fmt"
	"reflect"

	"github.com/twmb/avro"
)

// wireKind is how a value's end is found.
type wireKind uint8

const (
	wireFixed wireKind = iota // null too
	wireVarint
	wireBytes
	wireString
	wireRecord
	wireUnion
	wireArray
	wireMap
)

var (
	wireKinds = map[string]wireKind{
		"int": wireVarint, "long": wireVarint, "enum": wireVarint, "bytes": wireBytes, "string": wireString,
		"record": wireRecord, "error": wireRecord, "union": wireUnion, "array": wireArray, "map": wireMap,
	}
	wireSizes = map[string]int{"boolean": 1, "float": 4, "double": 8}
)

// layout is what a [scan] needs of a schema's node. That of a recursive schema has circles.
type layout struct {
	kind wireKind
	size int
	// parts has a record's fields, a union's branches, or the one item of an array or a map.
	parts []*layout
	// lostNull is set for a null that its Go type would turn into a zero.
	lostNull error
}

// layoutOf takes the Go type that the payloads are read into, or nil. It also returns the first null that this would lose.
func layoutOf(s *avro.Schema, into reflect.Type) (root *layout, lostNull error) {
	type place struct {
		node *avro.SchemaNode
		into reflect.Type
	}
	t, done := treeOf(s), map[place]*layout{}
	var build func(*avro.SchemaNode, reflect.Type, string) *layout
	build = func(n *avro.SchemaNode, into reflect.Type, path string) *layout {
		n = t.defined(n)
		if l := done[place{n, into}]; l != nil {
			return l
		}
		l := &layout{kind: wireKinds[n.Type], size: wireSizes[n.Type]}
		done[place{n, into}] = l
		switch {
		case n.Type == "fixed":
			l.size = n.Size
		case n.Type == "null" && into != nil && !canBeNil(into):
			l.lostNull = fmt.Errorf("a null in %s would be read as a zero %v; make that a pointer", path, into)
			if lostNull == nil {
				lostNull = l.lostNull
			}
		case l.kind == wireRecord:
			for i, field := range n.Fields {
				l.parts = append(l.parts, build(&n.Fields[i].Type, fieldType(into, field.Name), path+"."+field.Name))
			}
		case l.kind == wireUnion:
			for i := range n.Branches {
				l.parts = append(l.parts, build(&n.Branches[i], into, path))
			}
		case l.kind == wireArray:
			l.parts = []*layout{build(n.Items, itemType(into), path)}
		case l.kind == wireMap:
			l.parts = []*layout{build(n.Values, itemType(into), path)}
		}
		return l
	}
	root = build(t.root, into, shortName(fullName(t.root)))
	return root, lostNull
}
