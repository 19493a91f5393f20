package wire

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Conflicts lists why a binary with the manifest m cannot continue from stored.
func (m Manifest) Conflicts(stored Manifest) []string {
	var found []string
	changed := stepsByChange{}
	if stored.Slots != m.Slots {
		found = append(found, fmt.Sprintf("the state was written by %d slots, not %d", stored.Slots, m.Slots))
	}
	for _, name := range slices.Sorted(maps.Keys(stored.Steps)) {
		was := stored.Steps[name]
		now, ok := m.Steps[name]
		switch {
		case !ok:
			found = append(found, fmt.Sprintf("the %s %q was removed or renamed", was.Kind, name))
		case now.Kind != was.Kind:
			found = append(found, fmt.Sprintf("%q was a %s and is now a %s", name, was.Kind, now.Kind))
		case now.Coder != was.Coder:
			changed.add(m.describeChange("the coder", was.Coder, now.Coder), name)
		case now.Windowing != was.Windowing:
			found = append(found, fmt.Sprintf("the windowing of %q was %s and is now %s", name, was.Windowing, now.Windowing))
		default:
			for _, cell := range slices.Sorted(maps.Keys(was.Cells)) {
				if now.Cells[cell] != was.Cells[cell] {
					changed.add(m.describeChange("the "+cell, was.Cells[cell], cmp.Or(now.Cells[cell], "gone")), name)
				}
			}
		}
	}
	found = append(found, changed.list()...)
	// A new step starts with empty state, unless it may have pushed an old one from its name.
	taken := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(stored.Steps)) {
		taken[copyNumber.ReplaceAllString(name, "")] = name
	}
	for _, name := range slices.Sorted(maps.Keys(m.Steps)) {
		_, known := stored.Steps[name]
		if twin, ok := taken[copyNumber.ReplaceAllString(name, "")]; ok && !known {
			found = append(found, fmt.Sprintf("the new %s %q differs from %q only by a number, which Beam gives by position, so put the new step in a scope with a name of its own",
				m.Steps[name].Kind, name, twin))
		}
	}
	return found
}

// mostFieldChanges is how many fields a refusal names for one coder.
const mostFieldChanges = 10

// describeChange says how the descriptions of a step's coder, or of one of its cells, differ.
func (m Manifest) describeChange(what, was, now string) string {
	names := typeNames(m.TypeNames)
	changes, _ := names.fieldChanges(was, now, "")
	var distinct []string // A struct may be in a coder several times.
	for _, change := range changes {
		if !slices.Contains(distinct, change) {
			distinct = append(distinct, change)
		}
	}
	switch {
	case len(distinct) == 0:
		return what + " " + names.wasAndIs(was, now) + ", in"
	case len(distinct) > mostFieldChanges:
		distinct = append(distinct[:mostFieldChanges], fmt.Sprintf("%d more fields differ", len(distinct)-mostFieldChanges))
	}
	return strings.Join(distinct, " and ") + ", which changes " + what + " of"
}

// stepsByChange gathers the steps under the start of a sentence, since one struct is often in many.
type stepsByChange map[string][]string

func (s stepsByChange) add(change, operator string) {
	// A grouping's shuffle is an operator of its own, and the same step to a user.
	if step := strconv.Quote(strings.TrimSuffix(operator, " (shuffle)")); !slices.Contains(s[change], step) {
		s[change] = append(s[change], step)
	}
}

func (s stepsByChange) list() (sentences []string) {
	for _, change := range slices.Sorted(maps.Keys(s)) {
		sentences = append(sentences, change+" "+strings.Join(s[change], ", "))
	}
	return sentences
}

var copyNumber = regexp.MustCompile(`'\d+`)
