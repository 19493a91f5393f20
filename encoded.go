package weir

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// EncodeElements makes failures also carry their input and origin as Beam's coders
// encode them, to be read back with [DecodeInput] and [DecodeOrigin]. These bytes
// are the whole element: no formatter masks them and no limit cuts them. An element
// that its coder fails on has no bytes and no coder name, and the job goes on.
func EncodeElements() Option {
	return Option{func(step *stepOptions) error {
		step.Encode = &beam.EncodedType{T: step.in}
		return nil
	}}
}

// DecodeInput returns the input that [EncodeElements] put into f. T must be the
// step's input type, with the fields and the coder that it had then.
func DecodeInput[T any](f Failure) (T, error) {
	return decodeAs[T](f.PipelineStep, "input", f.InputElementCoder, f.InputElementBytes)
}

// DecodeOrigin is [DecodeInput] for the origin. It does not read the bytes of an
// [Origin.Encoded], whose format is its author's.
func DecodeOrigin[T any](f Failure) (T, error) {
	return decodeAs[T](f.PipelineStep, "origin", f.OriginElementCoder, f.OriginElementBytes)
}

func decodeAs[T any](step, part, coder string, data []byte) (T, error) {
	decoded, err := decodeElement(reflect.TypeFor[T](), coder, data)
	element, ok := decoded.(T)
	if err == nil && !ok {
		err = fmt.Errorf("its coder gave a %T", decoded)
	}
	if err != nil {
		return element, fmt.Errorf("weir: decoding the %s of a failure of step %q as %v: %w", part, step, reflect.TypeFor[T](), err)
	}
	return element, nil
}

func decodeElement(t reflect.Type, coder string, data []byte) (element beam.T, err error) {
	if coder == "" {
		return nil, errors.New("it was not encoded; give the step weir.EncodeElements()")
	}
	if coder != beamCoderName(t) {
		return nil, fmt.Errorf("it was encoded as %q", coder)
	}
	unread := bytes.NewReader(data)
	if panicked := try(func() { element, err = beam.NewElementDecoder(t).Decode(unread) }); panicked != nil {
		return nil, fmt.Errorf("its coder %w", panicked)
	}
	if err != nil {
		return nil, err
	}
	if unread.Len() > 0 {
		return nil, fmt.Errorf("%d bytes are left over", unread.Len())
	}
	return element, nil
}

const beamCoderPrefix = "beam:"

func beamCoderName(t reflect.Type) string { return fit(beamCoderPrefix+t.String(), nameLimit) }

// encoder makes the bytes of an element under a coder's name.
type encoder struct {
	name   string
	encode func(element beam.T) ([]byte, error)
}

func beamEncoder(t reflect.Type) *encoder {
	var coder beam.ElementEncoder // made on first use, where its panic is caught
	return &encoder{name: beamCoderName(t), encode: func(element beam.T) ([]byte, error) {
		if coder == nil {
			coder = beam.NewElementEncoder(t)
		}
		var data bytes.Buffer
		err := coder.Encode(element, &data)
		return data.Bytes(), err
	}}
}
