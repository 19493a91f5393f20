package schemas_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
)

type box[T any] struct {
	V  T      `avro:"v"`
	ID string `avro:"id"`
}

func decimal(scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":9,"scale":%d}`, scale)
}

func TestADecimalIsReadAndWrittenOnlyAsADecimalOfItsScale(t *testing.T) {
	const fixed = `{"type":"fixed","name":"F","size":16`
	const fixedDecimal = fixed + `,"logicalType":"decimal","precision":9,"scale":2}`
	for _, pair := range [][2]string{
		{`"string"`, decimal(2)}, {`"bytes"`, decimal(2)}, {`["null","string"]`, `["null",` + decimal(2) + `]`}, {decimal(4), decimal(2)},
		{`{"type":"bytes","logicalType":"big-decimal"}`, decimal(2)}, {`"string"`, `{"type":"bytes","logicalType":"big-decimal"}`},
		{`{"type":"string","logicalType":"uuid"}`, decimal(2)}, {fixed + `}`, fixedDecimal}, {fixed + `,"logicalType":"uuid"}`, fixedDecimal},
	} {
		for i, own := range pair {
			f := newFixture(t)
			prefix := f.register("orders-value", sr.TypeAvro, boxed(pair[1-i]))
			c := open(f, avroOf[box[*string]](boxed(own)), "use.latest.version=true")
			wantFault(f, c, prefix, codec.BadSchema, "Box.v is written as")
			wantUnwritten(f, c, box[*string]{V: new("1.5")}, blameless, "Box.v is written as")
		}
	}
}

func TestAGoTypeWithNoSchemaWritesNoTextAsADecimal(t *testing.T) {
	type invoice struct {
		Total string `avro:"total"`
	}
	f := newFixture(t)
	e := f.avro(record("invoice", field("total", decimal(2))), invoice{"1.5"})
	c := open(f, avroOf[invoice](""), "use.latest.version=true")
	wantDecoded(f, c, e, invoice{"1.50"})
	wantUnwritten(f, c, invoice{"1.5"}, blameless, "invoice.total is written as string, and would be read as a decimal of scale 2")
}

func wantNullRefused[T any](f fixture, schema, path string) {
	f.Helper()
	fails[codec.Codec[T]](f, blameless, "a null in "+path+" would be read as a zero")(avroOf[T](schema).Open(codec.Use{Settings: f.settings()}))
}

func TestAGoTypeThatCannotBeNilIsRefusedForWhatMayBeNull(t *testing.T) {
	type embedding struct{ box[int64] }
	type untagged struct{ N int64 }
	const optional = `["null","long"]`
	f := newFixture(t)
	wantNullRefused[int64](f, optional, "union")
	wantNullRefused[box[int64]](f, boxed(optional), "Box.v")
	wantNullRefused[*embedding](f, boxed(optional), "Box.v")
	wantNullRefused[box[[]int64]](f, boxed(`{"type":"array","items":`+optional+`}`), "Box.v")
	wantNullRefused[box[map[string]int64]](f, boxed(`{"type":"map","values":`+optional+`}`), "Box.v")
	wantNullRefused[box[order]](f, boxed(`[`+orderSchema+`,"null"]`), "Box.v")
	wantNullRefused[box[*untagged]](f, boxed(`["null",`+record("U", field("N", optional))+`]`), "Box.v.N")

	null := f.avro(boxed(`["null","bytes"]`), object{"v": nil, "id": "a"})
	c := open(f, avroOf[box[[]byte]](boxed(`["null","bytes"]`)))
	wantDecoded(f, c, null, box[[]byte]{ID: "a"})
	f.equal(encode(f, c, box[[]byte]{ID: "a"}), null)
}

func TestWithNoSchemaANullFailsOnlyTheRecordsWhoseGoTypeWouldLoseIt(t *testing.T) {
	f := newFixture(t)
	c := open(f, avroOf[order](""))
	schema := record("Order", idField, field("cents", `["null","long"]`), field("note", `["null","string"]`))
	wantDecoded(f, c, f.avro(schema, object{"id": "a", "cents": 0, "note": nil}), order{ID: "a"})
	wantFault(f, c, f.avro(schema, object{"id": "a", "cents": nil}).Data, codec.BadPayload, "a null in Order.cents would be read as a zero int64")
	wantFault(f, c, f.register("n", sr.TypeAvro, `"null"`), codec.BadPayload, "a null")
	wantFault(f, c, f.avro(`["null",`+orderSchema+`]`, nil).Data, codec.BadPayload, "a null")
}

func TestASchemaThatTheSettingsChooseLosesNoFieldAndNoSymbol(t *testing.T) {
	f := newFixture(t)
	f.register("orders-value", sr.TypeAvro, record("shop.Order", idField))
	wantUnwritten(f, open(f, avroOf[order](orderSchema), "use.latest.version=true"), order{"a", 1}, blameless, "it lacks the field Order.cents")

	enum := func(symbols string) string {
		return boxed(`{"type":"enum","name":"State","default":"OTHER","symbols":["OTHER",` + symbols + `]}`)
	}
	sent := f.avro(enum(`"SENT"`), box[string]{V: "SENT"})
	c := open(f, avroOf[box[string]](enum(`"LOST","SENT"`)), "use.latest.version=true")
	f.equal(encode(f, c, box[string]{V: "SENT"}), sent)
	wantUnwritten(f, c, box[string]{V: "LOST"}, codec.BadElement, "LOST")
	wantDecoded(f, open(f, avroOf[box[string]](enum(`"SENT"`))), f.avro(enum(`"LOST"`), box[string]{V: "LOST"}), box[string]{V: "OTHER"})
}

func TestAvroWritesNoStringThatIsNotUTF8(t *testing.T) {
	f := newFixture(t)
	c := open(f, avroOf[box[map[string][]byte]](boxed(`{"type":"map","values":"bytes"}`)))
	encode(f, c, box[map[string][]byte]{V: map[string][]byte{"é": {0xff}}})
	wantUnwritten(f, c, box[map[string][]byte]{ID: "\xff"}, codec.BadElement, "UTF-8")
	wantUnwritten(f, c, box[map[string][]byte]{V: map[string][]byte{"\xff": {}}}, codec.BadElement, "UTF-8")
}

func TestACorrectionThatAvroWouldCutOrMakeInfiniteIsRefused(t *testing.T) {
	timed := func(unit string) string { return `{"type":"long","logicalType":"` + unit + `"}` }
	f := newFixture(t)
	v := f.viewer()
	for _, c := range []struct{ schema, fits, refused, cause string }{
		{`"float"`, `3e38`, `1e300`, "fits a float"},
		{`"float"`, `"+Inf"`, `"1e300"`, "fits a float"},
		{`"double"`, `1e300`, `1e400`, "fits a double"},
		{timed("timestamp-millis"), `"2024-03-01T12:00:00.001000+01:00"`, `"2024-03-01T12:00:00.0005Z"`, "would be cut"},
		{timed("local-timestamp-micros"), `"2024-03-01T12:00:00.000001"`, `"2024-03-01T12:00:00.0000001"`, "would be cut"},
		{timed("timestamp-nanos"), `"2024-03-01T12:00:00.000000001Z"`, `"2024-03-01T12:00:00.0000000001Z"`, "would be cut"},
		{`{"type":"int","logicalType":"date"}`, `"2024-03-01"`, `"2024-03-01T23:00:00-05:00"`, "would be cut"},
	} {
		e := codec.Encoded{Data: f.register("v", sr.TypeAvro, c.schema)}
		_, err := v.Replace(t.Context(), e, []byte(c.fits))
		f.check(err)
		fails[[]byte](f, codec.BadElement, c.cause)(v.Replace(t.Context(), e, []byte(c.refused)))
	}
}
