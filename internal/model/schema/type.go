// Package schema reads the descriptions that a manifest has of coders, and with their help the bytes of
// values. So stored values can be converted and shown without the types of the program that wrote them.
//
// A description is Beam's coders in angle brackets, and a struct as its fields in braces:
//
//	kv<string_utf8, {ID string, Lines []{Item string, Count int64}}>
//
// docs/formats.md has the whole notation.
package schema

import (
	"strconv"
	"strings"
)

// Kind is the way in which a type's values are laid out.
type Kind uint8

// The kinds. The comments say what a type's Parts are.
const (
	// Opaque is a coder whose bytes mean nothing here, such as a user's own.
	Opaque Kind = iota
	// Unreadable is a field of which not even the end can be found.
	Unreadable
	// Absent takes no bytes: an unexported field, or a part that a step does not have.
	Absent
	Bytes
	String
	Bool
	Number
	Pair     // key, value
	List     // item
	Map      // key, value
	Nullable // the value, after a flag
	Row      // none; it has Fields
	Union    // the values of each of a CoGroupByKey's inputs
	Tuple    // the key and value of a weir.KV or weir.Windowed; its window may follow
	Envelope // origin, element, right origin, right element, row
	Shares   // origin, accumulator
)

// Type is a parsed description.
type Type struct {
	Kind Kind
	// Text is the description.
	Text   string
	Parts  []*Type
	Fields []Field
	// Prefixed is set if the value comes after its length, beside what its Kind says.
	Prefixed bool
	// Length is that of a List which is an array, and otherwise 0.
	Length int

	number number
}

// Field is a field of a Row. A pointer needs no flag there, since the row's header says which fields are nil.
type Field struct {
	Name    string
	Pointer bool
	*Type
}

// Blank is the name of an unexported field, which a row counts and does not have.
const Blank = "_"

// Parse reads the description of values in user state. What it does not know is Opaque.
func Parse(text string) *Type { return parseCoder(text, false) }

// ParseElement is Parse for the elements of a collection, where the runner has each row after its length.
func ParseElement(text string) *Type { return parseCoder(text, true) }

// Bare returns the type without its length prefix.
func (t *Type) Bare() *Type {
	bare := *t
	bare.Prefixed = false
	return &bare
}

// ListOf returns the type of an iterable of t.
func ListOf(t *Type) *Type {
	return &Type{Kind: List, Text: "iterable<" + t.Text + ">", Parts: []*Type{t}}
}

var atoms = map[string]Kind{"bytes": Bytes, "string": String, "string_utf8": String, "bool": Bool, "boolean": Bool, "none": Absent}

// composites has the coders with parts. Those that are the composer's have bytes of their own around them.
var composites = map[string]struct {
	kind     Kind
	parts    int
	prefixed bool
}{
	"kv": {Pair, 2, false}, "iterable": {List, 1, false}, "nullable": {Nullable, 1, false}, "union": {Union, 0, false},
	"weir.KV": {Tuple, 2, true}, "weir.Windowed": {Tuple, 2, true}, "envelope": {Envelope, 5, true}, "shares": {Shares, 2, true},
}

func parseCoder(text string, delimited bool) *Type {
	if kind, ok := atoms[text]; ok {
		return &Type{Kind: kind, Text: text}
	}
	if n, ok := coderNumbers[text]; ok {
		return &Type{Kind: Number, Text: text, number: n, Prefixed: strings.HasSuffix(text, ">")}
	}
	if strings.HasPrefix(text, "{") {
		t := parseField(text)
		t.Prefixed = delimited
		return t
	}
	name, inner, _ := strings.Cut(text, "<")
	parts := Split(strings.TrimSuffix(inner, ">"), ", ")
	known, ok := composites[name]
	if !ok || inner == "" || known.parts != 0 && len(parts) != known.parts {
		return &Type{Kind: Opaque, Text: text, Prefixed: true}
	}
	t := &Type{Kind: known.kind, Text: text, Prefixed: known.prefixed}
	for _, part := range parts {
		t.Parts = append(t.Parts, parseCoder(part, delimited && !known.prefixed && known.kind != Union))
	}
	return t
}

func parseField(text string) *Type {
	if kind, ok := atoms[text]; ok {
		return &Type{Kind: kind, Text: text}
	}
	if n, ok := fieldNumbers[text]; ok {
		return &Type{Kind: Number, Text: text, number: n}
	}
	t := &Type{Kind: Unreadable, Text: text}
	inner, rest := cutBrackets(strings.TrimPrefix(text, "map"))
	switch {
	case strings.HasPrefix(text, "*"):
		t.Kind, t.Parts = Nullable, []*Type{parseField(text[1:])}
	case strings.HasPrefix(text, "map["):
		t.Kind, t.Parts = Map, []*Type{parseField(inner), parseField(rest)}
	case strings.HasPrefix(text, "["):
		t.Kind, t.Parts = List, []*Type{parseField(rest)}
		t.Length, _ = strconv.Atoi(inner) // A slice has none.
	case strings.HasPrefix(text, "{") && rest == "":
		t.Kind, t.Fields = Row, parseFields(inner)
	case strings.HasSuffix(text, ")") && strings.Contains(text, "("):
		// A logical type has the bytes of its representation.
		*t = *parseField(text[strings.IndexByte(text, '(')+1 : len(text)-1])
		t.Text = text
	}
	return t
}

func parseFields(list string) (fields []Field) {
	for _, field := range Split(list, ", ") {
		name, text, _ := strings.Cut(field, " ")
		if field == Blank {
			text = "none"
		}
		bare := strings.TrimLeft(text, "*")
		fields = append(fields, Field{name, bare != text, parseField(bare)})
	}
	return fields
}

// IsLogical reports whether the type has a name of its own, and its Kind is only how that is stored.
func (t *Type) IsLogical() bool {
	return t.Kind == Row && !strings.HasPrefix(t.Text, "{")
}

const opening, closing = "<{[(", ">}])"

// Split cuts text at the separators that are in no brackets. Empty text has no parts.
func Split(text, separator string) (parts []string) {
	depth, start := 0, 0
	for i := 0; i < len(text); i++ {
		switch {
		case strings.IndexByte(opening, text[i]) >= 0:
			depth++
		case strings.IndexByte(closing, text[i]) >= 0:
			depth--
		case depth == 0 && i >= start && strings.HasPrefix(text[i:], separator):
			parts, start = append(parts, text[start:i]), i+len(separator)
		}
	}
	if text != "" {
		parts = append(parts, text[start:])
	}
	return parts
}

// cutBrackets returns what is within the bracket that text starts with, and what follows that.
func cutBrackets(text string) (inner, rest string) {
	depth := 0
	for i := range len(text) {
		if strings.IndexByte(opening, text[i]) >= 0 {
			depth++
		} else if strings.IndexByte(closing, text[i]) >= 0 {
			depth--
		}
		if depth <= 0 {
			return text[min(1, i):i], text[i+1:]
		}
	}
	return "", text
}
