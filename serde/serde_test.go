package serde_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/internal/schemas/testdata/shoppb"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/serde"
	"github.com/weirstream/weir/serde/avro"
	"github.com/weirstream/weir/serde/jsonschema"
	"github.com/weirstream/weir/serde/protobuf"
	"github.com/weirstream/weir/weirtest"
)

func TestEachRecordEndsAsOutputOrAsALetterThatSaysWhy(t *testing.T) {
	s := newServer(t)
	prefix := s.prefix(orderSchema)
	d := drive(t, through(decodeOrder(s.registry()), encodeJSON(serde.Registry{}, "")))
	for _, value := range []string{prefix + "\x04A2\x06", `{"id":"A3"}`, prefix + "\x04A4\x06!", "\x00\x00\x00\x00\x63", s.prefix(olderSchema) + "\x04A5"} {
		d.Put("in", "key", value)
	}
	d.PutRecords("in", kafkaio.Record{Key: []byte("key")})
	equal(t, values(d.Read("out")), []string{`{"id":"A2","cents":3}`, `{"id":"A5","cents":0}`})
	letters := d.DeadLetters("dlq")
	equal(t, causes(letters), []string{
		"serde.framingError: the value: it names no schema, by byte 0 and an id or in a header: it looks like plain JSON",
		"serde.payloadError: the value: reading it with schema 1: the value ends at byte 4 of 5, so it may have been written with another schema",
		"serde.unknownSchemaError: the value: it names schema 99, which the Schema Registry at " + s.URL() + " does not have",
		"serde.tombstoneError: the value: it is null, so the record is a tombstone; drop those with a filter, or take them with serde.DecodeMessageFn",
	})
	origin, err := dlq.KafkaRecord(letters[1])
	equal(t, fmt.Sprint(string(origin.Value), err), prefix+"\x04A4\x06!<nil>")
}

func TestALetterIsResumedOnceItsSchemaIsThere(t *testing.T) {
	s := newServer(t)
	d := drive(t, func(in weir.Composer[kafkaio.Record]) weir.Composer[kafkaio.Record] {
		return through(decodeOrder(s.registry()), encodeOrder(s.registry(), "out"))(in.With(weir.Resumable()))
	})
	d.Put("in", "", "\x00\x00\x00\x00\x01\x04A2\x06")
	equal(t, len(d.DeadLetters("dlq")), 1)
	prefix := s.prefix(orderSchema)
	d.Resume("dlq")
	equal(t, values(d.Read("out")), []string{prefix + "\x04A2\x06"})
}

// change is what the test's own function makes of a message. It has no key if that is null, and no order for a tombstone.
type change struct {
	Key     *string
	Order   *Order
	Headers []kafkaio.Header
}

var (
	decodeChange = serde.DecodeMessageFn(avro.Of[string](`"string"`), orderAvro, func(m serde.Message[string, Order]) (c change, _ error) {
		if !m.NullKey {
			c.Key = &m.Key
		}
		if !m.Tombstone {
			c.Order = &m.Value
		}
		c.Headers = m.Headers
		if m.Value.Cents < 0 {
			return c, errors.New("it is negative")
		}
		return c, nil
	})
	encodeChange = serde.EncodeMessageFn(avro.Of[string](`"string"`), orderAvro, func(c change) (serde.Message[string, Order], error) {
		m := serde.Message[string, Order]{NullKey: c.Key == nil, Tombstone: c.Order == nil, Headers: c.Headers}
		if c.Key != nil {
			m.Key = *c.Key
		}
		if c.Order != nil {
			m.Value, m.Topic = *c.Order, c.Order.ID
		}
		return m, nil
	})
)

func TestKeysAndValuesPassTogetherWithNullsAndHeaders(t *testing.T) {
	s := newServer(t)
	value := []byte(s.prefix(orderSchema) + "\x04A2\x06")
	s.SeedSchema("in-key", 1, 2, sr.Schema{Schema: `"string"`})
	key, trace := []byte("\x00\x00\x00\x00\x02\x02k"), []kafkaio.Header{{Key: "trace", Value: []byte("7")}}
	records := []kafkaio.Record{{Key: key, Value: value, Headers: trace}, {Value: value}, {Key: key}}

	toHeaders := s.registry().With("key.schema.id.serializer", "HeaderSchemaIdSerializer").With("value.schema.id.serializer", "HeaderSchemaIdSerializer")
	there := drive(t, through(decodeChange(s.registry()), encodeChange(toHeaders, "out")))
	there.PutRecords("in", records...)
	there.PutRecords("in", kafkaio.Record{Key: []byte("k"), Value: value}, kafkaio.Record{Value: append(value[:8:8], 1)})
	framed := there.Read("out")
	equal(t, values(framed), []string{"\x04A2\x06", "\x04A2\x06", ""})
	equal(t, []bool{s.SubjectExists("out-key"), s.SubjectExists("out-value")}, []bool{true, true})
	equal(t, causes(there.DeadLetters("dlq")), []string{
		"serde.framingError: the key: it names no schema, by byte 0 and an id or in a header: it starts with byte 0x6b", "*errors.errorString: it is negative",
	})

	back := drive(t, through(decodeChange(s.registry()), encodeChange(s.registry(), "out")))
	back.PutRecords("in", framed...)
	equal(t, back.Read("out"), records)
}

func TestAMessageMayChooseItsOwnTopic(t *testing.T) {
	s := newServer(t)
	records, failures := weirtest.Run(t, []change{{Order: &Order{ID: "north"}}, {Order: &Order{ID: "south"}}, {Order: &Order{ID: "../a b"}}},
		func(_ beam.Scope, in weir.Composer[change]) weir.Composer[kafkaio.Record] {
			return weir.Apply(in, "Encode", encodeChange(s.registry(), ""))
		})
	equal(t, []int{len(records), len(failures)}, []int{2, 1})
	for _, r := range records {
		contains(t, string(r.Value), r.Topic)
		equal(t, s.SubjectExists(r.Topic+"-value"), true)
	}
	contains(t, causes(failures), `serde.encodingError: the message's Topic: "../a b" is not valid: a topic's name`)
}

const orderJSONSchema = `{"title":"Order","type":"object","properties":{"id":{"type":"string"},"cents":{"type":"integer","minimum":0}}}`

var (
	encodeChecked = serde.EncodeFn(jsonschema.Of[Order](orderJSONSchema))
	decodeChecked = serde.DecodeFn(jsonschema.Of[Order](""))
	encodeProto   = serde.EncodeFn(protobuf.Of[*shoppb.Order]())
	decodeProto   = serde.DecodeFn(protobuf.Of[*shoppb.Order]())
	toProto       = weir.MapFn(func(o Order) (*shoppb.Order, error) {
		return &shoppb.Order{Id: o.ID, Total: &shoppb.Price{Cents: o.Cents}}, nil
	})
)

// This test also runs on Prism, with its worker in another process.
func TestElementsPassThroughEveryFormat(t *testing.T) {
	r := newServer(t, srfake.WithAuth("Bearer s3cr3t")).registry().With("bearer.auth.token", "s3cr3t")
	got, failures := weirtest.Run(t, []Order{{"A2", 3}, {"A3", -1}}, func(_ beam.Scope, in weir.Composer[Order]) weir.Composer[*shoppb.Order] {
		in = weir.Apply(weir.Apply(in, "ToJSON", encodeJSON(r, "")), "FromJSON", decodeJSON(serde.Registry{}))
		in = weir.Apply(weir.Apply(in, "ToAvro", encodeOrder(r, "a")), "FromAvro", decodeOrder(r))
		in = weir.Apply(weir.Apply(in, "ToChecked", encodeChecked(r, "b")), "FromChecked", decodeChecked(r))
		return weir.Apply(weir.Apply(weir.Apply(in, "Convert", toProto), "ToProto", encodeProto(r, "c")), "FromProto", decodeProto(r))
	})
	equal(t, got, []*shoppb.Order{{Id: "A2", Total: &shoppb.Price{Cents: 3}}})
	equal(t, causes(failures), []string{"serde.encodingError: the value: it does not fit schema 2: at '/cents': minimum: got -1, want 0"})
}

func TestAMistakeIsRefusedWhenThePipelineIsBuilt(t *testing.T) {
	r := serde.Registry{URL: "http://127.0.0.1:1"}
	for cause, step := range map[string]weir.Step[Order, kafkaio.Record]{
		"no Schema Registry is named":            encodeOrder(serde.Registry{}, "out"),
		"no topic is given":                      encodeOrder(r, ""),
		"auto.register is not supported":         encodeOrder(r.With("auto.register", "false"), "out"),
		"absent.properties":                      encodeOrder(serde.Registry{ClientConfig: "absent.properties"}, "out"),
		"serde.EncodeFn was called after packag": serde.EncodeFn(orderAvro)(r, "out"),
	} {
		func() {
			defer func() { contains(t, recover(), cause) }()
			_, s := beam.NewPipelineWithRoot()
			weir.Apply(weir.Of[Order](s, beam.Create(s, Order{})), "Encode", step)
		}()
	}
}

func TestARegistryShowsNoPassword(t *testing.T) {
	base := serde.Registry{URL: "https://key:s3cr3t@a.invalid,https://b.invalid"}
	r := base.With("bearer.auth.token", "s3cr3t")
	var text strings.Builder
	slog.New(slog.NewJSONHandler(&text, nil)).Info("", "registry", r)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
		fmt.Fprintf(&text, verb+verb+verb, r, &r, serde.Registry{URL: "key:s3cr3t@host"})
	}
	contains(t, text.String(), "https://a.invalid,https://b.invalid")
	equal(t, strings.Count(text.String(), "s3cr3t"), 0)
}
