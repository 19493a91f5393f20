package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// ManifestKey returns the key of a slot's Manifest.
func ManifestKey() []byte { return []byte{byte(SpaceManifest)} }

// Manifest describes what an application's stored bytes mean. Every slot keeps
// a copy, and a binary that would misread them is refused.
type Manifest struct {
	Version int `json:"version"`
	Slots   int `json:"slots"`
	// Steps has the steps that store anything, by name.
	Steps map[string]Step `json:"steps"`
}

// Step is what must stay the same about a stateful step.
type Step struct {
	Kind      string `json:"kind"`
	Coder     string `json:"coder,omitempty"`
	Windowing string `json:"windowing,omitempty"`
	// Cells describes the user's states and timer families, by name.
	Cells map[string]string `json:"cells,omitempty"`
}

// Encode returns the manifest's stored form.
func (m Manifest) Encode() []byte {
	b, err := json.Marshal(m)
	if err != nil {
		panic(err) // Strings and numbers always encode.
	}
	return b
}

// ParseManifest reads what Encode wrote.
func ParseManifest(b []byte) (Manifest, error) {
	var m Manifest
	err := json.Unmarshal(b, &m)
	// A later version may give the other fields other types. The decoder skips those, and still fills this one.
	if m.Version > Version {
		err = unknownVersion(m.Version)
	}
	if err != nil {
		return m, fmt.Errorf("reading the manifest: %w", err)
	}
	return m, nil
}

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
