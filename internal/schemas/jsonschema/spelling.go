package jsonschema

import (
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// spelling has the properties of a subschema by their folded names. A schema does not check "Amount"
// as "amount", and package encoding/json reads both into one field.
type spelling map[string]string

func spellingOf(s *jsonschema.Schema) spelling {
	names := spelling{}
	for name := range s.Properties {
		names[fold(name)] = name
	}
	return names
}

// fold goes by upper case for the letters that have two lower ones.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

func (names spelling) check(s *jsonschema.Schema, value any) error {
	object, _ := value.(map[string]any)
	if len(names) == 0 {
		return nil
	}
	for name := range object {
		if s.Properties[name] != nil {
			continue
		}
		if declared, ok := names[fold(name)]; ok && strings.EqualFold(name, declared) {
			return fmt.Errorf("it has the name %.100q, which Go takes for the schema's %.100q, and the schema does not", name, declared)
		}
	}
	return nil
}
