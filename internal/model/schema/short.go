package schema

import (
	"cmp"
	"strings"
)

// Namer knows structs by their descriptions.
type Namer interface {
	NameOf(description string) string
}

// Short is the description for a message. That of a real element has thousands of
// bytes, so this has each struct as its name if it has one, and otherwise as its first field.
func (t *Type) Short(names Namer) string {
	var short strings.Builder
	text := t.Text
	if t.Kind == Number || t.IsLogical() {
		text, _, _ = strings.Cut(text, "(")
	}
	for {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return short.String() + text
		}
		inner, rest := cutBrackets(text[start:])
		if len(rest) == len(text[start:]) { // It is never closed.
			return short.String() + text
		}
		first, _, _ := strings.Cut(inner, " ")
		short.WriteString(text[:start] + cmp.Or(names.NameOf("{"+inner+"}"), "{"+first+" …}"))
		text = rest
	}
}

func (f Field) short(names Namer) string {
	if f.Pointer {
		return "*" + f.Short(names)
	}
	return f.Short(names)
}
