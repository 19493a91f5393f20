package avro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"
)

// purpose is what a resolution is for. A reader has chosen to do without what its schema lacks. What a writer leaves out is lost.
type purpose bool

const toRead, toWrite purpose = false, true

// resolve is the library's resolution, mended in two ways. That would take milliseconds for microseconds, and text for a decimal.
// And it would refuse a whole schema for one new symbol of an enum, where the specification refuses only the values that have it.
func resolve(writer, reader *avro.Schema, goal purpose) (r reading, err error) {
	r.layout, _ = layoutOf(writer, nil)
	p := pairing{writer: treeOf(writer), reader: treeOf(reader), byName: true}
	widened := false
	var dropped error
	err = p.walk(func(w, own *avro.SchemaNode, path string) error {
		for _, symbol := range w.Symbols {
			if own.Type == "enum" && (!own.HasEnumDefault || goal == toWrite) && !slices.Contains(own.Symbols, symbol) {
				own.Symbols, widened = append(slices.Clip(own.Symbols), symbol), true
			}
		}
		if goal == toWrite {
			dropped = cmp.Or(dropped, checkKept(w, own, path))
		}
		return checkMeaning(w, own, path)
	})
	if err == nil && widened {
		r.narrow = new(treeOf(reader))
		reader, err = p.reader.root.Schema()
	}
	if err == nil {
		r.schema, err = avro.Resolve(writer, reader)
	}
	return r, cmp.Or(err, dropped)
}

// checkMeaning refuses two types under which the same bytes are different values.
func checkMeaning(w, own *avro.SchemaNode, path string) error {
	if (isTime(w) && isTime(own) || isDecimal(w) || isDecimal(own)) && meaning(w) != meaning(own) {
		return fmt.Errorf("%s is written as %s, and would be read as %s", path, meaning(w), meaning(own))
	}
	return nil
}

func meaning(n *avro.SchemaNode) string {
	switch {
	case !n.OkLogicalType():
		return n.Type
	case n.LogicalType == "decimal":
		return fmt.Sprintf("a decimal of scale %d", n.Scale)
	}
	return n.LogicalType
}

// checkKept refuses a target's record that has no place for a field of the program's.
func checkKept(w, target *avro.SchemaNode, path string) error {
	for _, written := range w.Fields {
		if !slices.ContainsFunc(target.Fields, func(f avro.SchemaField) bool { return reads(f, written) }) {
			return fmt.Errorf("it lacks the field %s.%s, whose values would be lost; add that to it, or take it out of the step's schema", path, written.Name)
		}
	}
	return nil
}

func reads(own, written avro.SchemaField) bool {
	return written.Name == own.Name || slices.Contains(own.Aliases, written.Name)
}

// checkSymbols takes a value whose unions are tagged.
func (t tree) checkSymbols(n *avro.SchemaNode, value any) (err error) {
	n = t.defined(n)
	switch value := value.(type) {
	case string:
		if n.Type == "enum" && !slices.Contains(n.Symbols, value) {
			return fmt.Errorf("the reader's enum %s has no symbol %s", fullName(n), value)
		}
	case []any:
		for _, item := range value {
			err = cmp.Or(err, t.checkSymbols(n.Items, item))
		}
	case map[string]any:
		for name, member := range value {
			err = cmp.Or(err, t.checkSymbols(t.member(n, name), member))
		}
	}
	return err
}

func isTime(n *avro.SchemaNode) bool {
	return (n.Type == "int" || n.Type == "long") && n.OkLogicalType()
}

func isDecimal(n *avro.SchemaNode) bool {
	return n.OkLogicalType() && strings.HasSuffix(n.LogicalType, "decimal")
}

// checkFields refuses a writer that lacks a field of a Go type, which would silently stay zero. A pointer may stay nil.
func checkFields(writer, derived *avro.Schema) error {
	return pairing{writer: treeOf(writer), reader: treeOf(derived)}.walk(func(w, own *avro.SchemaNode, path string) error {
		for _, field := range own.Fields {
			isOptional := field.Type.Branches != nil
			if isRecord(w) && !isOptional && !slices.ContainsFunc(w.Fields, func(f avro.SchemaField) bool { return f.Name == field.Name }) {
				return fmt.Errorf("%s has no field %q; mend the Go field's avro tag, make it a pointer, or give the step a schema with a default", path, field.Name)
			}
		}
		return nil
	})
}

// pairing finds the nodes of a reader's schema that those of a writer's are read as.
type pairing struct {
	writer, reader tree
	// byName has named types match only by their names or aliases.
	byName bool
}

func (p pairing) walk(visit func(w, own *avro.SchemaNode, path string) error) error {
	seen := map[[2]*avro.SchemaNode]bool{}
	var descend func(w, own *avro.SchemaNode, path string) error
	descend = func(written, read *avro.SchemaNode, path string) (err error) {
		for _, w := range p.writer.choices(written) {
			own := p.match(w, p.reader.choices(read))
			if own == nil || seen[[2]*avro.SchemaNode{w, own}] {
				continue
			}
			seen[[2]*avro.SchemaNode{w, own}] = true
			err = cmp.Or(err, visit(w, own, path))
			if w.Items != nil {
				err = cmp.Or(err, descend(w.Items, own.Items, path))
			} else if w.Values != nil {
				err = cmp.Or(err, descend(w.Values, own.Values, path))
			}
			for i, field := range own.Fields {
				at := slices.IndexFunc(w.Fields, func(f avro.SchemaField) bool { return reads(field, f) })
				if at >= 0 {
					err = cmp.Or(err, descend(&w.Fields[at].Type, &own.Fields[i].Type, path+"."+field.Name))
				}
			}
		}
		return err
	}
	return descend(p.writer.root, p.reader.root, shortName(fullName(p.writer.root)))
}

// promotions has those of Avro's that may end in a logical type.
var promotions = map[string]string{"int": "long", "string": "bytes", "bytes": "string"}

func (p pairing) match(w *avro.SchemaNode, choices []*avro.SchemaNode) (promoted *avro.SchemaNode) {
	isWriters := func(name string) bool { return shortName(name) == shortName(w.Name) }
	for _, own := range choices {
		if own.Type == w.Type && (!p.byName || !isNamed(w) || isWriters(own.Name) || slices.ContainsFunc(own.Aliases, isWriters)) {
			return own
		}
		if promotions[w.Type] == own.Type {
			promoted = own
		}
	}
	return promoted
}
