package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// ManifestKey returns the key of a slot's Manifest.
func ManifestKey() []byte { return []byte{byte(SpaceManifest)} }

// Manifest describes what an application's stored bytes mean. Every slot keeps
// a copy, and a binary that would misread them must migrate them first.
type Manifest struct {
	Version int `json:"version"`
	Slots   int `json:"slots"`
	// Steps has the steps that store anything, by name.
	Steps map[string]Step `json:"steps"`
	// Exact is set if a description that no step's Exact replaces is known to be exact.
	Exact bool `json:"exact,omitempty"`
	// Migrations counts those that the state has been through.
	Migrations int `json:"migrations,omitempty"`
}

// Step describes what one operator stores.
type Step struct {
	Kind      string `json:"kind"`
	Coder     string `json:"coder,omitempty"`
	Windowing string `json:"windowing,omitempty"`
	// Cells describes the user's states and timer families, by name.
	Cells map[string]string `json:"cells,omitempty"`
	// Exact has the descriptions that say more than Coder and Cells, by the cell's name or CoderCell.
	Exact map[string]string `json:"exact,omitempty"`
	// Bags is set for a side input, but not by the first release.
	Bags Bags `json:"bags,omitempty"`
	// Topics is set for a read of many. It may change with no migration.
	Topics *TopicSet `json:"topics,omitempty"`
}

// Bags says how a side input stores the values of a window.
type Bags string

// A side input that is read by key has ValuesByKey. One whose keys are replaced pane by pane has PairsByKey.
const (
	OneBag      Bags = "one"
	ValuesByKey Bags = "values by key"
	PairsByKey  Bags = "pairs by key"
)

// HasOtherBags reports whether two side inputs are known to be stored in different ways.
func (s Step) HasOtherBags(other Step) bool {
	return s.Bags != "" && other.Bags != "" && s.Bags != other.Bags
}

// Topic returns the one that the step reads, or "" if it is no Kafka source or has many.
func (s Step) Topic() string {
	rest, reads := strings.CutPrefix(s.Kind, "Kafka read of topic ")
	if !reads {
		return ""
	}
	topic, _, _ := strings.Cut(rest, " ")
	return topic
}

// CoderCell stands for a step's coder among its cells.
const CoderCell = "coder"

// Described returns Beam's description of a cell or of the coder, and the best that the step has.
func (s Step) Described(cell string) (plain, best string) {
	if plain = s.Cells[cell]; cell == CoderCell {
		plain = s.Coder
	}
	return plain, cmp.Or(s.Exact[cell], plain)
}

// Encode returns the manifest's stored form.
func (m Manifest) Encode() []byte {
	b, err := json.Marshal(m)
	if err != nil {
		panic(err) // Strings and numbers always encode.
	}
	return b
}

// Digest is the same in every release for the same pipeline, so it leaves out what the first one did not store.
func (m Manifest) Digest() [sha256.Size]byte {
	first := Manifest{Version: Version, Slots: m.Slots, Steps: map[string]Step{}}
	for name, step := range m.Steps {
		step.Exact, step.Bags, step.Topics = nil, "", nil
		first.Steps[name] = step
	}
	return sha256.Sum256(first.Encode())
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
