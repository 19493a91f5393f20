package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/order"
	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/view"
)

// framer is an order.Framer for one run of a command.
type framer struct {
	ctx    context.Context
	viewer *view.Viewer
}

func (f *framer) Key(r *spec.Record, text []byte) ([]byte, error) {
	return f.replace(r, codec.Key, text)
}

func (f *framer) Value(r *spec.Record, text []byte) ([]byte, error) {
	return f.replace(r, codec.Value, text)
}

func (f *framer) replace(r *spec.Record, part codec.Part, text []byte) (data []byte, err error) {
	if e := encodedPart(r, part); codec.LooksFramed(e) {
		data, err = f.viewer.Replace(f.ctx, e, text)
	} else {
		err = codec.BadFraming.Errorf("the record's own names no schema to encode it with; to send text as it is, leave --schema-registry out")
	}
	if codec.IsFault(err) {
		return nil, fmt.Errorf("%w: the %s: %w", order.ErrBadFix, part, err)
	}
	return data, err
}

// takeJSON removes what a Schema Registry has added to a listed source, and returns the part of it that may be edited.
func (j *sourceJSON) takeJSON() (key, value json.RawMessage) {
	if j != nil {
		key, value = j.KeyJSON, j.ValueJSON
		j.KeySchema, j.KeyJSON, j.ValueSchema, j.ValueJSON = nil, nil, nil, nil
	}
	return key, value
}

// withJSON adds to a fix the JSON of a stored record's key and value, as far as that is there and says something new.
func (f *framer) withJSON(fix order.Fix, stored *spec.Record, key, value json.RawMessage) (_ order.Fix, err error) {
	if key == nil && value == nil {
		return fix, nil
	}
	if f == nil {
		return fix, errors.New("it was listed with --schema-registry, so give that here too")
	}
	sent := cmp.Or(fix.Source, &spec.Record{Key: stored.Key, Value: stored.Value, Headers: stored.Headers})
	if fix.KeyJSON, err = f.change(stored, sent, codec.Key, key); err == nil {
		fix.ValueJSON, err = f.change(stored, sent, codec.Value, value)
	}
	if fix.KeyJSON != "" || fix.ValueJSON != "" {
		fix.Source, fix.Framer = sent, f
	}
	return fix, err
}

// change returns the text on one line, or nothing if it would give the bytes that are stored. sent has the other edits.
func (f *framer) change(stored, sent *spec.Record, part codec.Part, text json.RawMessage) (string, error) {
	if text == nil {
		return "", nil
	}
	was := encodedPart(stored, part)
	data, err := f.replace(stored, part, text)
	switch {
	case err != nil || bytes.Equal(data, was.Data):
		return "", err
	case !reflect.DeepEqual(encodedPart(sent, part), was):
		return "", fmt.Errorf("source.%[1]s_json was edited, and so was source.%[1]s_base64 or the header %[2]s; edit one", part, part.Header())
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, text)
	return compact.String(), err
}
