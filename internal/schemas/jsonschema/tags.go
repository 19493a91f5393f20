package jsonschema

import (
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var errOtherTag = errors.New("a property is not one of its constants")

// tags has the properties of a subschema that a const or an enum limits, which is how the branches of most unions differ.
// The library takes an object's members in any order, and may go through all that lies below before it sees the wrong tag.
type tags map[string][]any

func tagsOf(s *jsonschema.Schema) tags {
	all := tags{}
	for name, property := range s.Properties {
		if property.Const != nil {
			all[name] = []any{*property.Const}
		} else if property.Enum != nil {
			all[name] = property.Enum.Values
		}
	}
	return all
}

// check fails only a value that the subschema would fail too.
func (all tags) check(value any) error {
	object, _ := value.(map[string]any)
	for name, allowed := range all {
		if _, isText := object[name].(string); isText && !slices.Contains(allowed, object[name]) {
			return errOtherTag
		}
	}
	return nil
}
