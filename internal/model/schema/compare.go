package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Rules is what the user has said about fields. A struct is known by its name in the new program.
type Rules interface {
	// NameOf returns the name of the struct with a description, or "".
	NameOf(description string) string
	// NewName returns the name that the user has given a field, or "".
	NewName(owner, field string) string
	// Drops reports whether the field's stored values may be lost.
	Drops(owner, field string) bool
	// Exact reports whether the old descriptions are. Otherwise what they call a slice may be an array, or plain bytes.
	Exact() bool
}

// Difference is one way in which two types differ.
type Difference struct {
	// Text says what has happened, as in `field "Note" of main.Order was added`.
	Text string
	// Owner and Field are set if the field's values are lost. Allowed says whether the rules let them be.
	Owner, Field string
	Allowed      bool
}

// Compare returns how the values of one type become those of another, or false if they cannot.
// The converter is nil if they need no change. A struct that has no name is called after root.
func Compare(was, now *Type, root string, rules Rules) (_ *Converter, _ []Difference, ok bool) {
	c := comparison{rules: rules}
	f, ok := c.types(was, now, place{owner: root})
	if f == nil || !ok {
		return nil, c.found, ok
	}
	return &Converter{convert: f}, c.found, true
}

type comparison struct {
	rules Rules
	found []Difference
}

// place is the field that a type is in, if any.
type place struct{ owner, field string }

func (p place) String() string {
	if p.field == "" {
		return "the type"
	}
	return fmt.Sprintf("field %q of %s", p.field, p.owner)
}

func (c *comparison) note(format string, args ...any) {
	c.found = append(c.found, Difference{Text: fmt.Sprintf(format, args...)})
}

func (c *comparison) lose(at place, how string) {
	c.found = append(c.found, Difference{fmt.Sprint(at, " ", how), at.owner, at.field, c.rules.Drops(at.owner, at.field)})
}

// types returns a nil conversion if the bytes stay as they are.
func (c *comparison) types(was, now *Type, at place) (conversion, bool) {
	if was.Text == now.Text || !c.rules.Exact() && mayBe(was, now) {
		return nil, true
	}
	f, ok := c.contents(was, now, at)
	if !ok || f == nil && was.Prefixed == now.Prefixed {
		return nil, ok
	}
	f = orCopy(f, was.Bare())
	if was.Prefixed {
		f = unwrapping(f)
	}
	if now.Prefixed {
		f = wrapping(f)
	}
	return f, true
}

// mayBe reports whether was is how a manifest without exact descriptions has now. It then takes on now's layout.
func mayBe(was, now *Type) bool {
	name, _, _ := strings.Cut(now.Text, "<")
	ofBytes := was.Kind == List && was.Parts[0].Kind == Number && was.Parts[0].number == fieldNumbers["byte"]
	if ofBytes && now.Kind == Bytes || was.Kind == Opaque && now.Kind == Tuple && strings.HasPrefix(was.Text, name+"[") {
		*was = *now
		return true
	}
	return false
}

func (c *comparison) contents(was, now *Type, at place) (conversion, bool) {
	switch {
	case now.Kind == Nullable && was.Kind != Nullable:
		f, ok := c.types(was.Bare(), now.Parts[0], at)
		f = orCopy(f, was.Bare())
		return func(dst []byte, from *cursor) []byte { return f(append(dst, 1), from) }, ok
	case was.Kind != now.Kind || len(was.Parts) != len(now.Parts) || was.IsLogical() || now.IsLogical():
		return nil, false
	case now.Kind == Number:
		return c.numbers(was, now, at)
	case now.Kind == Row:
		return c.rows(was, now, at)
	case now.Kind == Opaque || now.Kind == Unreadable:
		return nil, false
	case now.Length != 0 && was.Length != now.Length && (was.Length != 0 || c.rules.Exact()):
		return nil, false
	}
	// What is described as a slice may have been an array, and only its values tell.
	parts, same := make([]conversion, len(now.Parts)), now.Length == 0 || was.Length != 0
	for i := range parts {
		f, ok := c.types(was.Parts[i], now.Parts[i], at)
		if !ok {
			return nil, false
		}
		parts[i], same = orCopy(f, was.Parts[i]), same && f == nil
	}
	if same {
		return nil, true
	}
	return compose(now, parts), true
}

func compose(t *Type, parts []conversion) conversion {
	switch t.Kind {
	case List, Map:
		return eachItem(inSequence(parts...), t.Length)
	case Nullable:
		return unlessNull(parts[0])
	case Union:
		return byInput(parts)
	case Tuple:
		return inSequence(parts[0], parts[1], copyRest)
	case Envelope:
		return bySide(parts)
	case Shares:
		return eachShare(parts[0], parts[1])
	default:
		return inSequence(parts...)
	}
}

func (c *comparison) numbers(was, now *Type, at place) (conversion, bool) {
	from, to := was.number, now.number
	if !from.fitsIn(to) {
		return nil, false
	}
	if from != to {
		c.note("%v was %s and is now %s", at, was.Short(c.rules), now.Short(c.rules))
	}
	if from == to || from.encoding == to.encoding && from.encoding != fixed && from.class == to.class {
		return nil, true
	}
	return func(dst []byte, c *cursor) []byte { return to.append(dst, from.read(c), from) }, true
}

func (c *comparison) rows(was, now *Type, at place) (conversion, bool) {
	owner := c.rules.NameOf(now.Text)
	if owner == "" {
		owner = strings.TrimSuffix(at.owner+"."+at.field, ".")
	}
	for i, f := range was.Fields {
		if f.Name != Blank && indexOf(was, f.Name) != i {
			return nil, false // Only Beam's descriptions have two fields of one name.
		}
	}
	sources, same := make([]source, len(now.Fields)), len(was.Fields) == len(now.Fields)
	matched, last, moved := make([]bool, len(now.Fields)), 0, false
	for i, old := range was.Fields {
		if old.Name == Blank {
			same = same && now.Fields[i].Name == Blank
			continue
		}
		j := c.successor(was, now, place{owner, old.Name})
		if j < 0 || matched[j] {
			c.lose(place{owner, old.Name}, "was removed")
			same = false
			continue
		}
		if j < last && !moved {
			c.note("field %q of %s has moved before %q", now.Fields[j].Name, owner, now.Fields[last].Name)
			moved = true
		}
		f, kept := c.field(old, now.Fields[j], place{owner, now.Fields[j].Name})
		if kept {
			sources[j] = source{i, orCopy(f, old.Type)}
		}
		matched[j], last, same = true, j, same && kept && f == nil && i == j
	}
	for j, field := range now.Fields {
		if !matched[j] && field.Name != Blank {
			c.note("%v was added", place{owner, field.Name})
		}
	}
	if same {
		return nil, true
	}
	return rearranging(was, sources), true
}

func indexOf(t *Type, name string) int {
	return slices.IndexFunc(t.Fields, func(f Field) bool { return f.Name == name })
}

// successor finds an old field in the new row. A new name counts only if the old one is gone and the new one was free.
func (c *comparison) successor(was, now *Type, old place) int {
	if j := indexOf(now, old.field); j >= 0 {
		return j
	}
	name := c.rules.NewName(old.owner, old.field)
	j := indexOf(now, name)
	if j < 0 || indexOf(was, name) >= 0 {
		return -1
	}
	c.note("%v is now called %q", old, name)
	return j
}

func (c *comparison) field(was, now Field, at place) (f conversion, kept bool) {
	before := len(c.found)
	if !was.Pointer || now.Pointer {
		if f, kept = c.types(was.Type, now.Type, at); kept {
			return f, true
		}
	}
	c.found = c.found[:before]
	c.lose(at, "was "+was.short(c.rules)+" and is now "+now.short(c.rules))
	return nil, false
}
