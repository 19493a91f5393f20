// Package view shows a framed key or value of any language as JSON, and takes a correction in that form.
package view

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/avro"
	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/frame"
	"github.com/weirstream/weir/internal/schemas/jsonschema"
	"github.com/weirstream/weir/internal/schemas/protobuf"
	"github.com/weirstream/weir/internal/schemas/registry"
	"github.com/weirstream/weir/internal/schemas/settings"
)

// language is one schema's way between payloads and JSON.
type language interface {
	ToJSON(payload []byte) ([]byte, error)
	FromJSON(text []byte) ([]byte, error)
}

// Viewer is used by one goroutine at a time. An error is a codec.Fault, or else the registry's.
type Viewer struct {
	client    *registry.Client
	validates bool
	compiled  registry.Cache[string, compiled]
}

type compiled struct {
	language
	err error
}

// Open returns a viewer, which must be closed. It makes no request.
func Open(s *settings.Settings) (*Viewer, error) {
	client, err := registry.Open(s)
	if err != nil {
		return nil, err
	}
	client.Impatient()
	return &Viewer{client, s.Validate, registry.Cache[string, compiled]{}}, nil
}

// Close ends the connections.
func (v *Viewer) Close() { v.client.Close() }

// Shown is a key or a value as far as it could be read.
type Shown struct {
	// ID is nil if it names no schema, and Type is nil if the registry does not have that.
	ID   *frame.ID
	Type *sr.SchemaType
	JSON []byte

	language language
	payload  []byte
}

// Show returns the JSON on one line.
func (v *Viewer) Show(ctx context.Context, e codec.Encoded) (Shown, error) {
	s, err := v.find(ctx, e)
	if err != nil {
		return s, err
	}
	text, err := s.language.ToJSON(s.payload)
	if err != nil {
		return s, codec.BadPayload.Errorf("reading it with schema %v: %v", s.ID, err)
	}
	s.JSON = text
	return s, nil
}

func (v *Viewer) find(ctx context.Context, e codec.Encoded) (s Shown, err error) {
	f, err := frame.Parse(e)
	if err != nil {
		return s, err
	}
	s.ID = &f.ID
	schema, err := v.client.ByID(ctx, f.ID)
	if err != nil {
		return s, err
	}
	s.Type = &schema.Type
	index, payload, err := f.Payload(schema.Type == sr.TypeProtobuf)
	if err != nil {
		return s, err
	}
	key := fmt.Sprint(f.ID, index)
	c, ok := v.compiled[key]
	if !ok {
		c.language, c.err = v.compile(schema, index)
		v.compiled.Put(key, c)
	}
	if c.err != nil {
		return s, codec.BadSchema.Errorf("its schema %v cannot be used: %v", f.ID, c.err)
	}
	s.language, s.payload = c.language, payload
	return s, nil
}

func (v *Viewer) compile(s *registry.Schema, index []int) (language, error) {
	switch s.Type {
	case sr.TypeProtobuf:
		return protobuf.NewView(s, index)
	case sr.TypeJSON:
		return jsonschema.NewView(s, v.validates), nil
	}
	return avro.NewView(s)
}

// Replace returns the data of a key or a value with JSON in the place of its payload, in its own schema and
// framing. If the JSON says what the payload does, that is the data as it was, which an encoder might not give.
func (v *Viewer) Replace(ctx context.Context, e codec.Encoded, text []byte) ([]byte, error) {
	s, err := v.find(ctx, e)
	if err != nil {
		return nil, err
	}
	was, _ := s.language.ToJSON(s.payload) // A payload that is broken has none, and is the same as nothing.
	if sameJSON(was, text) {
		return e.Data, nil
	}
	payload, err := s.language.FromJSON(text)
	if err != nil {
		return nil, codec.BadElement.Errorf("it does not fit schema %v: %v", s.ID, err)
	}
	if now, err := s.language.ToJSON(payload); err == nil && sameJSON(was, now) {
		return e.Data, nil
	}
	return append(slices.Clone(e.Data[:len(e.Data)-len(s.payload)]), payload...), nil
}

// sameJSON reports whether two texts are JSON that differs only in spaces, escapes and the order of names.
func sameJSON(a, b []byte) bool {
	first, firstErr := codec.ParseJSON(a)
	second, secondErr := codec.ParseJSON(b)
	return firstErr == nil && secondErr == nil && reflect.DeepEqual(first, second)
}
