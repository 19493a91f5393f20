package codec

import (
	"errors"
	"fmt"
)

// Kind is the error type of a dead letter. Letters are stored and selected by it, so these never change.
type Kind string

// The things that can be wrong with one record or element.
const (
	// BadFraming is for bytes that do not say which schema they have.
	BadFraming Kind = "serde.framingError"
	// UnknownSchema is for an id that the registry does not have.
	UnknownSchema Kind = "serde.unknownSchemaError"
	// BadSchema is for a writer's schema that the step cannot read.
	BadSchema Kind = "serde.schemaError"
	// BadPayload is for bytes that do not fit their schema, or the Go type.
	BadPayload Kind = "serde.payloadError"
	// Tombstone is for a null value at a step that has no way to pass that on.
	Tombstone Kind = "serde.tombstoneError"
	// BadElement is for an element that cannot be written.
	BadElement Kind = "serde.encodingError"
)

// Fault is an error that the record or element is to blame for. Any other must not make a dead letter.
type Fault struct {
	Kind    Kind
	Message string
}

func (f *Fault) Error() string { return f.Message }

// Errorf returns a [Fault] of the kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Fault{k, fmt.Sprintf(format, args...)}
}

// IsFault reports whether err is or wraps a [Fault].
func IsFault(err error) bool { return errors.As(err, new(*Fault)) }

// MostNesting is how deep a payload may be. It is the Avro library's limit, and the other formats follow.
const MostNesting = 1000

var errZeroFormat = errors.New("the Format is a zero value; make one with serde.JSON, avro.Of or their like")
