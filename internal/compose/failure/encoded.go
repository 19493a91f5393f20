package failure

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/exact"
	"github.com/weirstream/weir/internal/compose/resume"
)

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
			coder = exact.NewEncoder(t)
		}
		var data bytes.Buffer
		err := coder.Encode(element, &data)
		return data.Bytes(), err
	}}
}

// Decode reads an element of type t from the bytes and the coder name in a record.
func Decode(t reflect.Type, coder string, data []byte) (element beam.T, err error) {
	if coder == resume.TicketCoder {
		ticket, err := resume.ParseTicket(data)
		if err != nil {
			return nil, err
		}
		coder, data = ticket.Coder, ticket.Value
	}
	if coder == "" {
		return nil, errors.New("it was not encoded; give the step weir.EncodeElements()")
	}
	if coder != beamCoderName(t) {
		return nil, fmt.Errorf("it was encoded as %q", coder)
	}
	unread := bytes.NewReader(data)
	if panicked := try(func() { element, err = exact.NewDecoder(t).Decode(unread) }); panicked != nil {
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
