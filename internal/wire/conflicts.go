package wire

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Conflicts lists why a binary with the manifest m cannot continue from stored.
func (m Manifest) Conflicts(stored Manifest) []string {
	var found []string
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
			found = append(found, fmt.Sprintf("the coder of %q was %s and is now %s", name, was.Coder, now.Coder))
		case now.Windowing != was.Windowing:
			found = append(found, fmt.Sprintf("the windowing of %q was %s and is now %s", name, was.Windowing, now.Windowing))
		default:
			for _, cell := range slices.Sorted(maps.Keys(was.Cells)) {
				if now.Cells[cell] != was.Cells[cell] {
					found = append(found, fmt.Sprintf("the %s of %q was %s and is now %s", cell, name, was.Cells[cell], cmp.Or(now.Cells[cell], "gone")))
				}
			}
		}
	}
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

var copyNumber = regexp.MustCompile(`'\d+`)
