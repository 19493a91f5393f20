package exact

import (
	"bytes"
	"io"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
)

// Within a row, Beam writes a time.Time as RFC 3339. That stops the job at a year
// after 9999, which milliseconds taken for seconds give, and it moves a time whose
// zone is not a whole number of minutes from UTC.
func init() {
	t := reflect.TypeFor[time.Time]()
	sample := time.Date(2001, 2, 3, 4, 5, 6, 7, time.FixedZone("", 3600))
	var theirs, ours bytes.Buffer
	encode, err := coder.RowFieldEncoderForType(t)
	if err != nil || encode(sample, &theirs) != nil || encodeTime(sample, &ours) != nil || !bytes.Equal(theirs.Bytes(), ours.Bytes()) {
		return // Another package, or another version of Beam, has an encoding of its own.
	}
	coder.RegisterSchemaProviders(t,
		func(reflect.Type) (func(any, io.Writer) error, error) { return encodeTime, nil },
		func(reflect.Type) (func(io.Reader) (any, error), error) { return decodeTime, nil })
}

// encodeTime writes a row of one field. That has RFC 3339 if it can, and otherwise Go's binary form.
func encodeTime(value any, w io.Writer) error {
	t := value.(time.Time)
	if _, offset := t.Zone(); offset%60 != 0 || max(offset, -offset) >= 24*60*60 {
		t = t.UTC()
	}
	data, err := t.MarshalText()
	if err != nil {
		data, err = t.MarshalBinary()
	}
	if err != nil { // The binary form takes one offset as its mark for UTC.
		data, err = t.UTC().MarshalBinary()
	}
	if err != nil {
		return err
	}
	if err := coder.WriteSimpleRowHeader(1, w); err != nil {
		return err
	}
	return coder.EncodeBytes(data, w)
}

func decodeTime(r io.Reader) (any, error) {
	if err := coder.ReadSimpleRowHeader(1, r); err != nil {
		return nil, err
	}
	data, err := coder.DecodeBytes(r)
	if err != nil {
		return nil, err
	}
	var t time.Time
	if len(data) > 0 && data[0] < '0' { // The binary form starts with its version, and text with a digit.
		err = t.UnmarshalBinary(data)
	} else {
		err = t.UnmarshalText(data)
	}
	return t, err
}
