package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A coder's description gives a struct as its fields in braces, with no name:
//
//	kv<string_utf8, {ID string, Lines []{Item string, Count int64}}>
//
// That of a real element has thousands of bytes, so a refusal names only the fields that differ.

// typeNames has the Go names of structs, by their descriptions.
type typeNames map[string]string

// fieldChanges lists the fields in which two descriptions differ. It is false if they differ outside of any struct.
// The path is that of the field which they describe, or empty.
func (names typeNames) fieldChanges(was, now, path string) (changes []string, ok bool) {
	wasFrame, wasStructs := cutStructs(was)
	nowFrame, nowStructs := cutStructs(now)
	if !slices.Equal(wasFrame, nowFrame) {
		return nil, false
	}
	for i, description := range nowStructs {
		if wasStructs[i] != description {
			changes = append(changes, names.structChanges(wasStructs[i], description, path)...)
		}
	}
	return changes, true
}

func (names typeNames) structChanges(was, now, path string) (changes []string) {
	owner := cmp.Or(names[now], path, "a struct")
	before, after := fieldsOf(was), fieldsOf(now)
	var keptBefore, keptAfter []string
	for _, f := range before {
		i := slices.IndexFunc(after, func(other field) bool { return other.name == f.name })
		subject := fmt.Sprintf("field %q of %s", f.name, owner)
		if i < 0 {
			changes = append(changes, subject+" was removed")
			continue
		}
		keptBefore = append(keptBefore, f.name)
		within, ok := names.fieldChanges(f.description, after[i].description, subject)
		if !ok {
			within = []string{subject + " " + names.wasAndIs(f.description, after[i].description)}
		}
		changes = append(changes, within...)
	}
	for _, f := range after {
		if slices.Contains(keptBefore, f.name) {
			keptAfter = append(keptAfter, f.name)
		} else {
			changes = append(changes, fmt.Sprintf("field %q of %s was added", f.name, owner))
		}
	}
	for i, name := range keptAfter[:min(len(keptAfter), len(keptBefore))] {
		if name != keptBefore[i] {
			return append(changes, fmt.Sprintf("field %q of %s has moved before %q", name, owner, keptBefore[i]))
		}
	}
	return changes
}

// wasAndIs gives both descriptions, with each struct as its name if it has one, and otherwise as its first field.
func (names typeNames) wasAndIs(was, now string) string {
	return "was " + names.shorten(was) + " and is now " + names.shorten(now)
}

func (names typeNames) shorten(description string) string {
	frame, structs := cutStructs(description)
	short := frame[0]
	for i, s := range structs {
		if first, _, more := strings.Cut(s, " "); more {
			s = cmp.Or(names[s], first+" …}")
		}
		short += s + frame[i+1]
	}
	return short
}

// cutStructs returns the outermost structs of a description, and the texts before, between and after them.
func cutStructs(description string) (frame, structs []string) {
	depth, start, end := 0, 0, 0
	for i, c := range description {
		switch {
		case c == '{':
			if depth == 0 {
				start = i
			}
			depth++
		case c == '}' && depth > 0:
			depth--
			if depth == 0 {
				frame, structs, end = append(frame, description[end:start]), append(structs, description[start:i+1]), i+1
			}
		}
	}
	return append(frame, description[end:]), structs
}

type field struct{ name, description string }

// fieldsOf takes a struct's description apart.
func fieldsOf(description string) (fields []field) {
	depth, start := 0, 1
	for i, c := range description {
		switch c {
		case '{':
			depth++
		case '}':
			depth--
		}
		if i > start && (depth == 0 || depth == 1 && strings.HasPrefix(description[i:], ", ")) {
			name, rest, _ := strings.Cut(description[start:i], " ")
			fields, start = append(fields, field{name, rest}), i+len(", ")
		}
	}
	return fields
}
