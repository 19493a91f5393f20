package jsonschema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/registry"
)

// mostDigits bounds a number's length and its exponent, since the library computes with it exactly.
const mostDigits = 1000

// Validator is a compiled schema. It is used by one goroutine at a time.
type Validator struct {
	// verdict only says whether a payload fits, which takes little memory. If it does not, schema says why.
	verdict, schema *jsonschema.Schema

	meter    meter
	misspelt error
}

// Compile takes draft 7 for a schema that names none, as Confluent does.
func Compile(s *registry.Schema) (*Validator, error) {
	v := new(Validator)
	root, all, err := v.compileWatched(s)
	if err != nil {
		return nil, err
	}
	for sub := range all {
		tags, watch := tagsOf(sub), sub.Format.Validate
		sub.Format.Validate = func(value any) error { return cmp.Or(watch(value), tags.check(value)) }
		for _, branches := range [][]*jsonschema.Schema{sub.AllOf, sub.AnyOf, sub.OneOf} {
			for i := range branches {
				branches[i] = quiet(branches[i])
			}
		}
	}
	v.verdict = quiet(root)
	v.schema, _, err = v.compileWatched(s)
	return v, err
}

// compileWatched puts the validator's own checks in the place of each "format", the one hook that the library calls before it
// goes deeper. So no format is asserted, as by Confluent's Python serializers, whose records would else fail here.
func (v *Validator) compileWatched(s *registry.Schema) (*jsonschema.Schema, map[*jsonschema.Schema]bool, error) {
	root, all, err := compile(s)
	for sub := range all {
		names := spellingOf(sub)
		sub.Format = &jsonschema.Format{Validate: func(value any) error {
			err := v.meter.charge(sub, value)
			if err == nil && v.misspelt == nil {
				v.misspelt = names.check(sub, value) // As the subschema's own error, a "not" would turn it into a success.
			}
			return err
		}}
	}
	return root, all, err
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
	steps := freeSteps + stepsAByte*len(payload)
	v.meter, v.misspelt = meter{steps}, nil
	err = v.verdict.Validate(document)
	switch {
	case v.meter.isSpent():
		return fmt.Errorf("checking it against the schema takes more than %d steps, which is the limit for its size", steps)
	case v.misspelt != nil || err == nil:
		return v.misspelt
	}
	return v.explain(document)
}

func (v *Validator) explain(document any) error {
	const levelsAStep = 16 // A path of that length is as large as the rest of an error.
	v.meter = meter{stepsToExplain / (1 + depthOf(document)/levelsAStep)}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](v.schema.Validate(document))
	if !ok || v.meter.isSpent() {
		return errors.New("it breaks the schema, and finding out where takes too many steps")
	}
	return errors.New(describe(invalid))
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
