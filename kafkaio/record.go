package kafkaio

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// Record is a Kafka record. A nil key or value is Kafka's null, which differs from an empty one.
type Record struct {
	// Topic, Partition and Offset say where the record was read. Topic is empty for one that was not read
	// from Kafka. Only for [WriteTopics] does Topic say where it goes, and only under [ToPartition] does Partition.
	Topic     string
	Partition int32
	Offset    int64
	// Timestamp is kept to the millisecond. If it is zero, [Write] uses the wall clock.
	Timestamp time.Time
	// Key and Value, like any part of a Beam element, must not be changed in place.
	Key, Value []byte
	// Headers keep their order. Names may repeat.
	Headers []Header
}

// Header is one header of a record. A nil value differs from an empty one.
type Header struct {
	Key   string
	Value []byte
}

var recordType = reflect.TypeFor[Record]()

func init() {
	beam.RegisterCoder(recordType, encodeRecord, decodeRecord)
	// Without these, Beam calls the coder by reflection.
	register.Function1x1(encodeRecord)
	register.Function1x2(decodeRecord)

	codec.Shortcuts[recordType] = &codec.Shortcut{Append: appendElement, NewDecoder: newElementDecoder}
	spec.Element.Type = recordType
	spec.Element.Of = func(spec *spec.Record) any { return recordOf(spec) }
	spec.Element.Set = func(element any, from *spec.Record) { element.(*Record).set(from) }
	spec.Element.Get = func(element any, to *spec.Record) {
		if r, ok := element.(*Record); ok {
			r.fill(to)
		} else {
			r := element.(Record)
			r.fill(to)
		}
	}
}

// Size is the most that r counts against a topic's limit, framing included and before compression.
func (r Record) Size() int {
	spec := r.spec()
	return spec.Size()
}

// MarshalBinary returns the record's encoding, which later releases will read. It never fails.
func (r Record) MarshalBinary() ([]byte, error) { return encodeRecord(r), nil }

// UnmarshalBinary sets r from a copy of what [Record.MarshalBinary] returned.
func (r *Record) UnmarshalBinary(data []byte) error {
	decoded, err := decodeRecord(bytes.Clone(data))
	if err == nil {
		*r = decoded
	}
	return err
}

func encodeRecord(r Record) []byte {
	spec := r.spec()
	const numbers = 32
	return spec.Append(make([]byte, 0, numbers+len(r.Topic)+len(r.Key)+len(r.Value)))
}

func decodeRecord(data []byte) (Record, error) {
	var spec spec.Record
	if err := spec.Parse(data); err != nil {
		return Record{}, err
	}
	return recordOf(&spec), nil
}

// appendElement and newElementDecoder are Beam's coder of a Record, which puts the length first. Most origins are records, and every step with state codes them.
func appendElement(dst []byte, element beam.T) []byte {
	spec := element.(Record).spec()
	return spec.AppendPrefixed(dst)
}

func newElementDecoder() func(data []byte) (beam.T, error) {
	var last spec.Record // The next one mostly has the same topic, and shares its string.
	return func(data []byte) (beam.T, error) {
		r := codec.Reader{Rest: data}
		err := last.ParseCopy(r.Field())
		record := recordOf(&last)
		last = spec.Record{Topic: last.Topic}
		return record, cmp.Or(r.Err, err)
	}
}

func (r Record) spec() (spec spec.Record) {
	r.fill(&spec)
	return spec
}

// fill reuses the headers of to.
func (r *Record) fill(to *spec.Record) {
	to.Topic, to.Partition, to.Offset, to.Timestamp, to.Key, to.Value = r.Topic, r.Partition, r.Offset, spec.NoTimestamp, r.Key, r.Value
	if !r.Timestamp.IsZero() {
		to.Timestamp = r.Timestamp.UnixMilli()
	}
	to.Headers = slices.Grow(to.Headers[:0], len(r.Headers))
	for _, h := range r.Headers {
		to.Headers = append(to.Headers, spec.Header(h))
	}
}

func recordOf(from *spec.Record) (r Record) {
	r.set(from)
	return r
}

func (r *Record) set(from *spec.Record) {
	r.Topic, r.Partition, r.Offset, r.Key, r.Value = from.Topic, from.Partition, from.Offset, from.Key, from.Value
	r.Timestamp, r.Headers = time.Time{}, convertHeaders[Header](from.Headers)
	if from.Timestamp != spec.NoTimestamp {
		r.Timestamp = time.UnixMilli(from.Timestamp).UTC()
	}
}

func convertHeaders[To, From Header | spec.Header](from []From) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i, h := range from {
		to[i] = To(h)
	}
	return to
}
