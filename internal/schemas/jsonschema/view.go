package jsonschema

import (
	"bytes"
	"encoding/json"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/registry"
)

// View shows any payload that is JSON with no name twice, since one that breaks its schema is what a person has to mend.
type View struct {
	validator *Validator // nil if corrections are not checked
	broken    error
}

// NewView returns the view of a schema. If validates is set, that checks what it takes.
func NewView(s *registry.Schema, validates bool) (v View) {
	if validates {
		v.validator, v.broken = Compile(s)
	}
	return v
}

// ToJSON returns the payload on one line.
func (View) ToJSON(payload []byte) ([]byte, error) {
	if _, err := codec.ParseJSON(payload); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, codec.WithoutBOM(payload))
	return compact.Bytes(), err
}

// FromJSON returns the text on one line.
func (v View) FromJSON(text []byte) ([]byte, error) {
	if v.broken != nil {
		return nil, v.broken
	}
	payload, err := v.ToJSON(text)
	if err == nil && v.validator != nil {
		err = v.validator.Validate(payload)
	}
	return payload, err
}
