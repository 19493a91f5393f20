// Package framed makes a codec of a schema language and a registry.
package framed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/frame"
	"github.com/weirstream/weir/internal/schemas/registry"
	"github.com/weirstream/weir/internal/schemas/settings"
)

// Language is a program's own schema for the type T, compiled. Its errors need not be faults: the codec knows whom to blame.
type Language[T any] interface {
	// Name is the full name of the schema's type, which some subjects are named after. It may have none.
	Name() string
	// Reader returns the function that reads what was written with a schema.
	Reader(writer *registry.Schema, index []int) (func(payload []byte) (T, error), error)
	// Writer returns the function that appends a payload of a schema, which may be the program's own.
	Writer(target *registry.Schema) (write func(dst []byte, value T) ([]byte, error), index []int, err error)
}

// Definition is what a format is made of.
type Definition[T any] struct {
	// Own returns the program's schema, whose text is empty if it has none. It is called for each codec.
	Own func() (*registry.Schema, error)
	// Compile is given that schema with its references.
	Compile func(own *registry.Schema, use codec.Use) (Language[T], error)
}

// Given returns a Definition's Own for a schema's text, and references to what the registry has.
func Given[R ~struct {
	Name, Subject string
	Version       int
}](language sr.SchemaType, text string, references []R) func() (*registry.Schema, error) {
	return func() (*registry.Schema, error) {
		own := &registry.Schema{Type: language, Text: strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))}
		for _, given := range references {
			r := codec.Reference(given)
			if r.Name == "" || r.Subject == "" || r.Version < 1 || own.Text == "" {
				return nil, fmt.Errorf("the reference %+v needs a name, a subject, a version from 1, and a schema that uses it", r)
			}
			own.References = append(own.References, registry.Reference{Reference: r})
		}
		return own, nil
	}
}

// Format returns the format whose codecs share a client for each registry.
func (d Definition[T]) Format() codec.Format[T] { return codec.RegistryFormat(d.open) }

type framedCodec[T any] struct {
	codec.Use
	naming settings.Naming
	client *registry.Client

	own     *registry.Schema
	compile func(*registry.Schema, codec.Use) (Language[T], error)
	// language is nil until the registry has given what the own schema refers to.
	language Language[T]

	writers  registry.Cache[frame.ID, *writerSchema[T]]
	encoders registry.Cache[string, encoder[T]] // by topic
	refused  refusedTopics
}

func (d Definition[T]) open(use codec.Use) (_ codec.Codec[T], err error) {
	c := &framedCodec[T]{
		Use: use, naming: use.Settings.Value, compile: d.Compile,
		writers: registry.Cache[frame.ID, *writerSchema[T]]{}, encoders: registry.Cache[string, encoder[T]]{}, refused: newRefusedTopics(),
	}
	if use.Part == codec.Key {
		c.naming = use.Settings.Key
	}
	if c.own, err = d.Own(); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(c.own.References, func(r registry.Reference) bool { return r.Schema == nil }) {
		if err := c.adopt(c.own); err != nil {
			return nil, err
		}
	}
	if c.client, err = registry.Open(use.Settings); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *framedCodec[T]) Close() { c.client.Close() }

func (c *framedCodec[T]) adopt(own *registry.Schema) error {
	language, err := c.compile(own, c.Use)
	switch {
	case err != nil:
		return fmt.Errorf("the step's own schema: %w", err)
	case !c.Encodes:
	case own.Text == "" && !c.Settings.Latest && c.Settings.ID == 0:
		return errors.New("there is no schema to write with; give one, or set use.latest.version or use.schema.id")
	case c.naming.Strategy != settings.TopicName && language.Name() == "":
		return fmt.Errorf("%s needs a schema with a name, which for JSON Schema is its title", c.naming.Strategy)
	}
	c.own, c.language = own, language
	return nil
}

func (c *framedCodec[T]) prepare(ctx context.Context) error {
	if c.language != nil {
		return nil
	}
	own, err := c.client.Complete(ctx, c.own)
	if err != nil {
		return err
	}
	return c.adopt(own)
}

// NameOf is how messages call a language.
func NameOf(t sr.SchemaType) string {
	return map[sr.SchemaType]string{sr.TypeAvro: "Avro", sr.TypeProtobuf: "Protobuf", sr.TypeJSON: "JSON Schema"}[t]
}
