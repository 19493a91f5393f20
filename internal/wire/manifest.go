package wire

import (
	"encoding/json"
	"fmt"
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
	// TypeNames has the Go names of the structs in the steps' coders, by their descriptions. It is for messages, and is not stored.
	TypeNames map[string]string `json:"-"`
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
	if m.Version > NewestVersion {
		err = unknownVersion(m.Version)
	}
	if err != nil {
		return m, fmt.Errorf("reading the manifest: %w", err)
	}
	return m, nil
}
