package jsonschema

import (
	"errors"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A step is one look at a value, at one of its members or at 16 bytes of a string. The library tries each branch of a oneOf
// on all that lies below, so with a recursive schema the steps may double at each level of a payload.
const (
	freeSteps, stepsAByte = 1_000_000, 32
	bytesAStep            = 16
	// stepsToExplain is less, since each error is then kept, with a copy of its path.
	stepsToExplain = 500_000
)

var errSpent = errors.New("the steps are spent")

// meter counts the steps of one validation. Once they are spent every subschema fails at once, so the result means nothing.
type meter struct{ left int }

func (m *meter) isSpent() bool { return m.left < 0 }

// charge pays for the members and the branches beforehand, since one of the wrong type fails before it could be charged.
func (m *meter) charge(s *jsonschema.Schema, value any) error {
	m.left -= 1 + len(s.AllOf) + len(s.AnyOf) + len(s.OneOf)
	if isOnlyRef := s.Ref != nil && s.DraftVersion < 2019; !isOnlyRef && !m.isSpent() {
		m.left -= breadth(value, s.UniqueItems)
	}
	if m.isSpent() {
		return errSpent
	}
	return nil
}

// breadth returns the steps for a value's members, and if whole is set for theirs too.
func breadth(value any, whole bool) (steps int) {
	switch v := value.(type) {
	case string:
		return len(v) / bytesAStep
	case []any:
		for i := 0; whole && i < len(v); i++ {
			steps += breadth(v[i], whole)
		}
		return steps + len(v)
	case map[string]any:
		if whole {
			for _, member := range v {
				steps += breadth(member, whole)
			}
		}
		return steps + len(v)
	}
	return 0
}

func depthOf(value any) (depth int) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			depth = max(depth, 1+depthOf(item))
		}
	case map[string]any:
		for _, member := range v {
			depth = max(depth, 1+depthOf(member))
		}
	}
	return depth
}
