//go:build confluent

package serde_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/schemas/testdata/shoppb"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/serde"
	"github.com/weirstream/weir/serde/avro"
	"github.com/weirstream/weir/serde/jsonschema"
	"github.com/weirstream/weir/serde/protobuf"
)

// These have what testdata/confluent.py has under the same names.
type (
	Orders struct {
		Orders []Order `avro:"orders" json:"orders"`
	}
	Rich struct {
		Total string             `avro:"total"`
		At    time.Time          `avro:"at"`
		Day   time.Time          `avro:"day"`
		Token string             `avro:"token"`
		State string             `avro:"state"`
		Note  *string            `avro:"note"`
		Rates map[string]float64 `avro:"rates"`
	}
)

const (
	richSchema = `{"type":"record","name":"Rich","fields":[
		{"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}},
		{"name":"day","type":{"type":"int","logicalType":"date"}},
		{"name":"token","type":{"type":"string","logicalType":"uuid"}},
		{"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","SENT"]}},
		{"name":"note","type":["string","null"]},
		{"name":"rates","type":{"type":"map","values":"double"}}]}`
	ordersSchema = `{"type":"record","name":"shop.Orders","fields":[{"name":"orders","type":{"type":"array","items":"shop.Order"}}]}`
	anyOrderJSON = `{"title":"Order","type":"object","required":["id"]}`
	ordersJSON   = `{"title":"Orders","type":"object","properties":{"orders":{"type":"array","items":{"$ref":"order.json"}}}}`
)

var (
	noon      = time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	someOrder = Order{"A2 é", -1250}
	toAvro    = serde.Reference{Name: "shop.Order", Subject: "avro-order", Version: 1}
	toJSON    = serde.Reference{Name: "order.json", Subject: "json-order", Version: 1}

	samples = []sample{
		sampleOf(orderAvro, someOrder, Sample{"AVRO", "order", orderSchema, nil}),
		sampleOf(avro.Of[string](`{"type":"string"}`), "A2 é", Sample{"AVRO", "text", `{"type":"string"}`, nil}),
		sampleOf(avro.Of[[]byte](`{"type":"bytes"}`), []byte("\x00\xff bytes"), Sample{"AVRO", "bytes", `{"type":"bytes"}`, nil}),
		sampleOf(avro.Of[Orders](ordersSchema, toAvro), Orders{[]Order{someOrder, someOrder}}, Sample{"AVRO", "orders", ordersSchema, []serde.Reference{toAvro}}),
		sampleOf(avro.Of[Rich](richSchema), Rich{"-12.50", noon.Add(time.Microsecond), noon.Truncate(24 * time.Hour), "550e8400-e29b-41d4-a716-446655440000", "SENT", nil, map[string]float64{"EUR": 0.5}},
			Sample{"AVRO", "rich", richSchema, nil}),
		sampleOf(jsonschema.Of[Order](anyOrderJSON), someOrder, Sample{"JSON", "order", anyOrderJSON, nil}),
		sampleOf(jsonschema.Of[Orders](ordersJSON, toJSON), Orders{[]Order{someOrder, someOrder}}, Sample{"JSON", "orders", ordersJSON, []serde.Reference{toJSON}}),
		sampleOf(protobuf.Of[*shoppb.Order](), &shoppb.Order{Id: "A2 é", Total: &shoppb.Price{Cents: -1250}, PlacedAt: timestamppb.New(noon)}, Sample{"PROTOBUF", "shop.Order", shopFiles(), nil}),
		sampleOf(protobuf.Of[*shoppb.Refund_Key](), &shoppb.Refund_Key{OrderId: "A2 é"}, Sample{"PROTOBUF", "shop.Refund.Key", shopFiles(), nil}),
	}
)

func shopFiles() string {
	encoded, _ := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(timestamppb.File_google_protobuf_timestamp_proto),
		protodesc.ToFileDescriptorProto(shoppb.File_price_proto), protodesc.ToFileDescriptorProto(shoppb.File_order_proto),
	}})
	return base64.StdEncoding.EncodeToString(encoded)
}

// Sample is a value and its schema, as the script is told of them.
type Sample struct {
	Language, Value, Schema string
	References              []serde.Reference
}

// sample has the steps that write its value as a key or as a value, and that fail unless they read it.
type sample struct {
	Sample
	write func(serde.Registry, string) weir.Step[kafkaio.Record, kafkaio.Record]
	read  func(serde.Registry) weir.Step[kafkaio.Record, kafkaio.Record]
}

func sampleOf[T any](format serde.Format[T], value T, s Sample) sample {
	return sample{s, serde.EncodeMessageFn(format, format, func(isKey kafkaio.Record) (serde.Message[T, T], error) {
		key := string(isKey.Value) == "true"
		return serde.Message[T, T]{Key: value, Value: value, NullKey: !key, Tombstone: key}, nil
	}), serde.DecodeMessageFn(format, format, func(m serde.Message[T, T]) (kafkaio.Record, error) {
		if m.Tombstone {
			m.Value = m.Key
		}
		if diff := cmp.Diff(value, m.Value, protocmp.Transform()); diff != "" {
			return kafkaio.Record{}, errors.New(diff)
		}
		return kafkaio.Record{}, nil
	})}
}

type written struct {
	Data    []byte
	Headers []kafkaio.Header
}

// comparison is one case of the script. If it has a Record, Weir has registered the schema, and otherwise Confluent does.
type comparison struct {
	Sample
	URL, Strategy   string
	IsKey, InHeader bool
	Record          *written

	steps    sample
	registry serde.Registry
}

func (c comparison) run(t *testing.T, step weir.Step[kafkaio.Record, kafkaio.Record], in kafkaio.Record) kafkaio.Record {
	t.Helper()
	d := drive(t, func(records weir.Composer[kafkaio.Record]) weir.Composer[kafkaio.Record] {
		return weir.Apply(records, "Step", step, weir.PauseOnOutage(0, 0, 0))
	})
	d.PutRecords("in", in)
	equal(t, causes(d.DeadLetters("dlq")), nil)
	return d.Read("out")[0]
}

func (c comparison) write(t *testing.T, registers bool) *written {
	t.Helper()
	r := c.run(t, c.steps.write(c.registry.With("auto.register.schemas", strconv.FormatBool(registers)), "out"), kafkaio.Record{Value: fmt.Append(nil, c.IsKey)})
	return &written{append(r.Key, r.Value...), r.Headers}
}

func comparisons(t *testing.T) (all []comparison) {
	for _, steps := range samples {
		for strategy, name := range map[string]string{"TOPIC": "TopicNameStrategy", "RECORD": "RecordNameStrategy", "TOPIC_RECORD": "TopicRecordNameStrategy"} {
			if strategy != "TOPIC" && (steps.Value == "text" || steps.Value == "bytes") {
				continue // A primitive has no name.
			}
			for bits := range 8 {
				s := newServer(t)
				s.SeedSchema(toAvro.Subject, 1, 101, sr.Schema{Schema: orderSchema})
				s.SeedSchema(toJSON.Subject, 1, 102, sr.Schema{Type: sr.TypeJSON, Schema: anyOrderJSON})
				c := comparison{Sample: steps.Sample, URL: s.URL(), Strategy: strategy, IsKey: bits&1 > 0, InHeader: bits&2 > 0, steps: steps}
				part := map[bool]string{true: "key", false: "value"}[c.IsKey]
				c.registry = s.registry().With(part+".subject.name.strategy", name)
				if c.InHeader {
					c.registry = c.registry.With(part+".schema.id.serializer", "HeaderSchemaIdSerializer")
				}
				if bits&4 > 0 {
					c.Record = c.write(t, true)
				}
				all = append(all, c)
			}
		}
	}
	return all
}

// Each side must read what the other has written, find the schema that the other has registered, and write the same bytes.
func TestConfluentsSerializersAgree(t *testing.T) {
	all := comparisons(t)
	cases, err := json.Marshal(all)
	script := exec.CommandContext(t.Context(), "../scripts/python", "testdata/confluent.py")
	script.Stdin, script.Stderr = bytes.NewReader(cases), os.Stderr
	out, scriptErr := script.Output()
	var theirs []written
	if err := errors.Join(err, scriptErr, json.Unmarshal(out, &theirs)); err != nil || len(theirs) != len(all) {
		t.Fatalf("got %d of %d records: %v", len(theirs), len(all), err)
	}
	for i, c := range all {
		t.Run(fmt.Sprintf("%s/%s/%s/key=%t/header=%t/first=%t", c.Language, c.Value, c.Strategy, c.IsKey, c.InHeader, c.Record != nil), func(t *testing.T) {
			r := kafkaio.Record{Value: theirs[i].Data, Headers: theirs[i].Headers}
			if c.IsKey {
				r.Key, r.Value = r.Value, nil
			}
			c.run(t, c.steps.read(c.registry), r)
			if c.Language == "JSON" { // Python has spaces between the tokens, and escapes what is not ASCII.
				theirs[i].Data = []byte(strings.NewReplacer(`": `, `":`, `, `, `,`, `\u00e9`, "é").Replace(string(theirs[i].Data)))
			}
			equal(t, *c.write(t, false), theirs[i])
		})
	}
}
