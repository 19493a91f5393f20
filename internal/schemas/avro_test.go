package schemas_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
)

type order struct {
	ID    string `avro:"id" json:"id"`
	Cents int64  `avro:"cents" json:"cents"`
}

var (
	idField     = field("id", `"string"`)
	orderSchema = record("shop.Order", idField, field("cents", `"long"`, `"default":7`))
	noon        = time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
)

func TestAWritersSchemaIsResolvedAgainstTheReaders(t *testing.T) {
	f := newFixture(t)
	c := open(f, avroOf[order]("\ufeff"+record("shop.Order", field("id", `"string"`, `"aliases":["ref"]`), field("cents", `"long"`, `"default":7`))+"\r\n"))
	wantDecoded(f, c, f.avro(record("Order", idField), object{"id": "older"}), order{"older", 7})
	newer := record("other.Order", field("note", `"string"`), field("cents", `"int"`), field("ref", `"string"`))
	wantDecoded(f, c, f.avro(newer, object{"note": "x", "cents": 5, "ref": "newer"}), order{"newer", 5})
	wantFault(f, c, f.avro(record("Order", field("cents", `"long"`)), object{"cents": 1}).Data, codec.BadSchema, "id")
	wantFault(f, c, f.avro(record("Refund", idField), object{"id": "r"}).Data, codec.BadSchema, "Refund")
}

func TestANewSymbolFailsOnlyTheRecordsThatHaveIt(t *testing.T) {
	type parcel struct {
		State *string `avro:"state"`
	}
	schema := func(symbols string) string {
		return record("shop.Parcel", field("state", `["null",{"type":"enum","name":"State","symbols":[`+symbols+`]}]`))
	}
	f := newFixture(t)
	c := open(f, avroOf[parcel](schema(`"SENT"`)))
	wantDecoded(f, c, f.avro(schema(`"LOST","SENT"`), object{"state": "SENT"}), parcel{new("SENT")})
	wantFault(f, c, f.avro(schema(`"LOST","SENT"`), object{"state": "LOST"}).Data, codec.BadPayload, "LOST")
}

type logical struct {
	Total string        `avro:"total"`
	At    time.Time     `avro:"at"`
	Day   time.Time     `avro:"day"`
	Opens time.Duration `avro:"opens"`
	Token string        `avro:"token"`
}

func logicalSchema(unit string) string {
	return record("Logical", field("total", `{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`),
		field("at", `{"type":"long","logicalType":"timestamp-`+unit+`"}`), field("day", `{"type":"int","logicalType":"date"}`),
		field("opens", `{"type":"int","logicalType":"time-millis"}`), field("token", `{"type":"string","logicalType":"uuid"}`))
}

var someLogical = logical{"-12.50", noon, noon.Truncate(24 * time.Hour), 9 * time.Hour, "550e8400-e29b-41d4-a716-446655440000"}

func TestLogicalTypesAreGoTypesAndATimeIsNeverReadInAnotherUnit(t *testing.T) {
	f := newFixture(t)
	c := open(f, avroOf[logical](logicalSchema("millis")))
	wantDecoded(f, c, encode(f, c, someLogical), someLogical)
	inMicros := f.avro(logicalSchema("micros"), someLogical)
	wantFault(f, c, inMicros.Data, codec.BadSchema, "Logical.at is written as timestamp-micros, and would be read as timestamp-millis")
	wantDecoded(f, open(f, avroOf[logical]("")), inMicros, someLogical)

	tooFine := someLogical
	tooFine.Total = "0.005"
	wantUnwritten(f, c, tooFine, codec.BadElement, "total")
}

func TestWithNoSchemaAGoTypeTakesTheFieldsThatItHasAndNeedsThemAll(t *testing.T) {
	type line struct {
		Item string `avro:"item"`
	}
	type basket struct {
		Lines []line  `avro:"lines"`
		Note  *string `avro:"note"`
	}
	schema := func(name string) string {
		return record("cdc.Value", idField, field("lines", `{"type":"array","items":`+record("Row", field(name, `"string"`))+`}`))
	}
	f := newFixture(t)
	c := open(f, avroOf[basket](""))
	wantDecoded(f, c, f.avro(schema("item"), object{"id": "b", "lines": []any{object{"item": "tea"}}}), basket{Lines: []line{{"tea"}}})
	wantFault(f, c, f.avro(schema("sku"), object{"id": "b", "lines": []any{}}).Data, codec.BadSchema, `Value.lines has no field "item"`)
	own := basket{[]line{{"tea"}}, new("soon")}
	wantDecoded(f, c, encode(f, c, own), own)
}

func TestAvroReferencesServeBothTheWriterAndTheReader(t *testing.T) {
	type pair struct {
		First  order `avro:"first"`
		Second order `avro:"second"`
	}
	f := newFixture(t)
	f.register("order", sr.TypeAvro, orderSchema)
	reference := codec.Reference{Name: "shop.Order", Subject: "order", Version: 1}
	schema := record("shop.Pair", field("first", `"Order"`), field("second", `"shop.Order"`))
	want := pair{order{"a", 1}, order{"b", 2}}
	e := encode(f, open(f, avroOf[pair](schema, reference)), want)
	wantDecoded(f, open(f, avroOf[pair]("")), e, want)
	stored, _ := f.GetSchema("orders-value", 1)
	f.equal(stored.References, []sr.SchemaReference{sr.SchemaReference(reference)})

	reference.Version = 2
	wantFault(f, open(f, avroOf[pair](schema, reference)), e.Data, blameless, `version 2 of subject "order"`)
}

func TestASchemaOfBytesAloneHasNoLength(t *testing.T) {
	f := newFixture(t)
	c := open(f, avroOf[[]byte](`"bytes"`))
	e := encode(f, c, []byte("raw"))
	f.equal(string(e.Data[5:]), "raw")
	wantDecoded(f, c, e, []byte("raw"))
	shown, err := f.viewer().Show(t.Context(), e)
	f.check(err)
	edited, err := f.viewer().Replace(t.Context(), e, []byte(`"bmV3"`))
	f.check(err)
	f.equal([]string{string(shown.JSON), string(edited[5:])}, []string{`"cmF3"`, "new"})
}

func TestWrongAvroBytesAreFaultsThatSayWhy(t *testing.T) {
	type node struct {
		Items []string `avro:"items"`
		Next  *node    `avro:"next"`
	}
	f := newFixture(t)
	schema := record("Node", field("items", `{"type":"array","items":"string"}`), field("next", `["null","Node"]`))
	c, prefix := open(f, avroOf[node](schema)), f.register("nodes", sr.TypeAvro, schema)
	wantFault(f, c, []byte{}, codec.BadFraming, "it is empty")
	wantFault(f, c, prefix[:3], codec.BadFraming, "it ends at byte 3")
	wantFault(f, c, []byte(`{"items":[]}`), codec.BadFraming, "plain JSON")
	wantFault(f, c, []byte("order 17"), codec.BadFraming, "byte 0x6f")
	wantFault(f, c, []byte("\x00\xff\xff\xff\xff"), codec.BadFraming, "negative")
	wantFault(f, c, append(prefix, 0), codec.BadPayload, "short")
	wantFault(f, c, append(prefix, 0, 0, 9), codec.BadPayload, "the value ends at byte 2 of 3")
	wantFault(f, c, binary.AppendVarint(prefix, 1<<40), codec.BadPayload, "1099511627776")
	wantFault(f, c, append(prefix, bytes.Repeat([]byte{0, 2}, 1<<20)...), codec.BadPayload, "recursion")
	wantFault(f, c, append(f.register("other", sr.TypeJSON, `{}`), "{}"...), codec.BadSchema, "is in JSON Schema, and the step reads Avro")
	fails[node](f, codec.BadFraming, "header")(c.Decode(t.Context(), codec.Encoded{Data: []byte{0, 0}, Header: []byte{1, 2}}))
}

func TestAMistakeInTheProgramsOwnSchemaIsFoundWithNoRequest(t *testing.T) {
	type nested struct {
		Orders []*order `avro:"orders"`
	}
	f := newFixture(t)
	f.Close()
	use := codec.Use{Settings: f.settings("value.subject.name.strategy=RecordNameStrategy"), Part: codec.Value, Encodes: true}
	wider := record("Order", idField, field("cents", `"long"`), field("country", `"string"`))
	fails[codec.Codec[nested]](f, blameless, "missing field country")(avroOf[nested](record("N", field("orders", `{"type":"array","items":["null",`+wider+`]}`))).Open(use))
	refused := fails[codec.Codec[order]]
	refused(f, blameless, "the step's own schema")(avroOf[order](`{"type":"record"`).Open(use))
	refused(f, blameless, "a version from 1")(avroOf[order](orderSchema, codec.Reference{Name: "a", Subject: "b"}).Open(use))
	refused(f, blameless, "no schema to write with")(jsonOf[order]("").Open(use))
	refused(f, blameless, "its title")(jsonOf[order](`{}`).Open(use))
	refused(f, blameless, "zero value")(codec.Format[order]{}.Open(use))
	fails[codec.Codec[string]](f, blameless, "give one")(avroOf[string]("").Open(use))
}

func BenchmarkAvro(b *testing.B) {
	f, value := newFixture(b), order{strings.Repeat("x", 40), 1250}
	c, bare := open(f, avroOf[order](orderSchema)), avro.MustParse(orderSchema)
	e, ctx := encode(f, c, value), b.Context()
	for _, side := range []struct {
		name string
		call func() error
	}{
		{"decode/library", func() error { _, err := bare.Decode(e.Data[5:], new(order)); return err }},
		{"decode/codec", func() error { _, err := c.Decode(ctx, e); return err }},
		{"encode/library", func() error { _, err := bare.AppendEncode(make([]byte, 0, 128), new(value)); return err }},
		{"encode/codec", func() error { _, err := c.Encode(ctx, "orders", value); return err }},
	} {
		b.Run(side.name, func(b *testing.B) {
			for b.Loop() {
				if err := side.call(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
