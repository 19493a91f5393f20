// Package codec is what a step needs of a format. It links no library, and has the formats that need none.
package codec

import (
	"context"

	"github.com/weirstream/weir/internal/schemas/settings"
)

// Part is the key or the value of a record. Subjects, settings and headers are named after it.
type Part string

// The parts of a record.
const (
	Key   Part = "key"
	Value Part = "value"
)

// Header is the name of the record header that may say which schema the part has.
func (p Part) Header() string {
	if p == Key {
		return "__key_schema_id"
	}
	return "__value_schema_id"
}

// Encoded is a key or a value that is not null, and the value of its [Part.Header], which is nil if it has none.
type Encoded struct{ Data, Header []byte }

// Codec is used by one goroutine at a time. An error is a *[Fault], or else no fault of the record.
type Codec[T any] interface {
	Decode(context.Context, Encoded) (T, error)
	Encode(ctx context.Context, topic string, value T) (Encoded, error)
	Close()
}

// Use is what a codec is opened for.
type Use struct {
	Settings *settings.Settings
	Part     Part
	Encodes  bool
	// ElementsChooseTopic is set for an encoder whose topics come from its elements, and not from the program.
	ElementsChooseTopic bool
}

// Format is a serde.Format, and converts to it. Its fields are private so that those of that type are.
type Format[T any] struct {
	open         func(Use) (Codec[T], error)
	usesRegistry bool
	isVerbatim   bool
}

// RegistryFormat returns the format that open gives the codecs of. That must make no request.
func RegistryFormat[T any](open func(Use) (Codec[T], error)) Format[T] {
	return Format[T]{open: open, usesRegistry: true}
}

// UsesRegistry reports whether the format's codecs make requests.
func (f Format[T]) UsesRegistry() bool { return f.usesRegistry }

// IsVerbatim reports whether a value is the very bytes of its part, so that what a header says of their schema stays true.
func (f Format[T]) IsVerbatim() bool { return f.isVerbatim }

// Open returns a codec, or the mistake in the format or the settings.
func (f Format[T]) Open(use Use) (Codec[T], error) {
	if f.open == nil {
		return nil, errZeroFormat
	}
	return f.open(use)
}

// Reference has the fields of serde.Reference, and converts to it.
type Reference struct {
	Name, Subject string
	Version       int
}
