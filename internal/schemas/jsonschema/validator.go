package jsonschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/registry"
)

// base gives a schema with no $id a place, against which its relative references resolve.
const base = "registry:///"

const (
	// mostDigits bounds a number's length and its exponent, since the library computes with it exactly.
	mostDigits = 1000
	mostCauses = 3
)

// Validator is a compiled schema.
type Validator struct{ schema *jsonschema.Schema }

// Compile takes draft 7 for a schema that names none, as Confluent does.
func Compile(s *registry.Schema) (*Validator, error) {
	document, err := codec.ParseJSON([]byte(s.Text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(references(s.Imports()))
	if err := compiler.AddResource(base+"schema", document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(base + "schema")
	if err != nil {
		return nil, errors.New(strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), base, "")), " "))
	}
	return &Validator{compiled}, nil
}

// references takes the place of the library's loader, which would read any file that a $ref names.
type references []registry.Reference

// Load gets a $ref that has been resolved against some $id. So a reference with a relative name matches by its end, and the longest wins.
func (all references) Load(address string) (any, error) {
	if plain, err := url.PathUnescape(address); err == nil {
		address = plain
	}
	var text string
	longest := 0
	for _, r := range all {
		name := strings.TrimLeft(strings.TrimSuffix(r.Name, "#"), "./")
		if (address == name || strings.HasSuffix(address, "/"+name)) && len(name) > longest {
			text, longest = r.Text, len(name)
		}
	}
	if longest == 0 {
		return nil, errors.New("it is none of the schema's references, and no file or URL is read")
	}
	return codec.ParseJSON([]byte(text))
}

// Validate names the first few places at which a payload breaks the schema.
func (v *Validator) Validate(payload []byte) error {
	document, err := codec.ParseJSON(payload)
	if err != nil {
		return err
	}
	if hasHugeNumber(document) {
		return fmt.Errorf("it has a number whose length or exponent is over %d", mostDigits)
	}
	err = v.schema.Validate(document)
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	causes := leaves(invalid, nil)
	slices.Sort(causes) // The library's order is that of a map.
	if more := len(causes) - mostCauses; more > 0 {
		causes = append(causes[:mostCauses], fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(causes, "; "))
}

func leaves(e *jsonschema.ValidationError, all []string) []string {
	if len(e.Causes) == 0 {
		return append(all, fmt.Sprintf("%.300s", e.Error()))
	}
	for _, cause := range e.Causes {
		all = leaves(cause, all)
	}
	return all
}

func hasHugeNumber(document any) bool {
	switch d := document.(type) {
	case []any:
		return slices.ContainsFunc(d, hasHugeNumber)
	case map[string]any:
		for _, value := range d {
			if hasHugeNumber(value) {
				return true
			}
		}
	case json.Number:
		if e := strings.IndexAny(string(d), "eE"); e >= 0 {
			if exponent, err := strconv.Atoi(string(d[e+1:])); err != nil || exponent > mostDigits || exponent < -mostDigits {
				return true
			}
		}
		return len(d) > mostDigits
	}
	return false
}
