package inspect

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/wire"
)

// Query asks for one key's state.
type Query struct {
	// Key is as schema.EncodeKey takes it.
	Key string
	// Step is a step or a scope around some. If it is empty, all are asked.
	Step string
	// Limit is the most that is shown of any list.
	Limit int
}

// Found is the answer to a Query.
type Found struct {
	// States has those of the steps that have any for the key.
	States []KeyState
	// Asked has all the steps in which it was sought, and Unasked why it was not in each of the others.
	Asked, Unasked []string
}

// The cells in which a manifest describes a composer's step.
const (
	kindCell        = "kind"
	keyCell         = "key"
	accumulatorCell = "accumulator"
)

// lookup is a key as one operator would have it.
type lookup struct {
	operator string
	key      []byte
}

// Find reads only the slots that the key belongs to. The manifest may be any slot's.
func Find(source migrate.Source, slots int, manifest wire.Manifest, q Query) (Found, error) {
	var found Found
	var keyed []string
	bySlot := map[int][]lookup{}
	for _, name := range slices.Sorted(maps.Keys(manifest.Steps)) {
		if !isKeyed(name, manifest.Steps[name]) {
			continue
		}
		if keyed = append(keyed, strconv.Quote(name)); q.Step != "" && !migrate.Within(name, q.Step) {
			continue
		}
		keys, err := encodeKey(manifest.Steps[name], q.Key)
		if err != nil {
			found.Unasked = append(found.Unasked, fmt.Sprintf("step %q cannot have that key: %v", name, err))
			continue
		}
		found.Asked = append(found.Asked, name)
		for _, key := range keys {
			slot := int(xxhash.Sum64(key) % uint64(slots))
			bySlot[slot] = append(bySlot[slot], lookup{name, key})
		}
	}
	switch {
	case len(keyed) == 0:
		return found, errors.New("the application has no step that keeps state by key")
	case len(found.Asked)+len(found.Unasked) == 0:
		return found, fmt.Errorf("the application has no step %q that keeps state by key; those that do are %s", q.Step, strings.Join(keyed, ", "))
	case len(found.Asked) == 0:
		return found, errors.New(strings.Join(found.Unasked, "; "))
	}
	for _, slot := range slices.Sorted(maps.Keys(bySlot)) {
		if err := source.Read(slot, func(store migrate.Store) error { return found.read(store, slot, bySlot[slot], q.Limit) }); err != nil {
			return found, fmt.Errorf("slot %d: %w", slot, err)
		}
	}
	slices.SortStableFunc(found.States, func(a, b KeyState) int { return strings.Compare(a.Step, b.Step) })
	return found, nil
}

func (f *Found) read(store migrate.Store, slot int, lookups []lookup, limit int) error {
	entries, err := migrate.OpenEntries(store)
	if err != nil {
		return err
	}
	manifest, _, err := entries.Manifest()
	for i := 0; i < len(lookups) && err == nil; i++ {
		step, stored := manifest.Steps[lookups[i].operator]
		if !stored { // The slot has yet to run it.
			continue
		}
		r := newReader(entries, lookups[i], step, limit)
		r.state.Slot = slot
		if err = r.read(); err != nil {
			err = fmt.Errorf("step %q: %w", lookups[i].operator, err)
		} else if !r.state.empty() {
			f.States = append(f.States, r.state)
		}
	}
	return err
}

// pairOf returns the types of a keyed step's input.
func pairOf(step wire.Step) (key, value *schema.Type) {
	_, coder := step.Described(wire.CoderCell)
	if t := schema.ParseElement(coder); t.Kind == schema.Pair {
		return t.Parts[0], t.Parts[1]
	}
	opaque := &schema.Type{Kind: schema.Unreadable, Text: coder}
	return opaque, opaque
}

// longestComposerKey is that of package compose/keyed, which needs the Go SDK.
const longestComposerKey = 256

func encodeKey(step wire.Step, text string) ([][]byte, error) {
	if step.Cells[keyCell] == "" {
		t, _ := pairOf(step)
		return schema.EncodeKey(t, text)
	}
	keys, err := [][]byte{[]byte(text)}, error(nil)
	if t := schema.Parse(step.Cells[keyCell]); t.Kind != schema.String {
		keys, err = schema.EncodeKey(t, text)
	}
	for i, key := range keys {
		if digest := sha256.Sum256(key); len(key) > longestComposerKey && step.IsStatefulDoFn() {
			key = slices.Concat(key[:longestComposerKey], digest[:])
		}
		keys[i] = element.AppendPrefixed(nil, key)
	}
	return keys, err
}

// is reports whether a state key has the lookup's.
func (l lookup) is(stored wire.UserKey) bool {
	if stored.IsDigest {
		digest := sha256.Sum256(l.key)
		return bytes.Equal(stored.Bytes, digest[:])
	}
	return bytes.Equal(stored.Bytes, l.key)
}
