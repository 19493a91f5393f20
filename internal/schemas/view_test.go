package schemas_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/protobuf"
	"github.com/weirstream/weir/internal/schemas/testdata/shoppb"
)

// avroValues has a schema, a value, and how that is shown.
var avroValues = []struct {
	schema string
	value  any
	shown  string
}{
	{`"long"`, int64(math.MaxInt64), `9223372036854775807`},
	{`"float"`, float32(0.1), `0.1`},
	{`"double"`, math.Inf(-1), `"-Inf"`},
	{`"double"`, 1e300, `1e+300`},
	{`"bytes"`, []byte{0, 255}, `"AP8="`},
	{`"string"`, "<é>", `"<é>"`},
	{`{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`, big.NewRat(-25, 2), `"-12.50"`},
	{`{"type":"fixed","name":"D","size":5,"logicalType":"decimal","precision":9,"scale":2}`, big.NewRat(25, 2), `"12.50"`},
	{`{"type":"bytes","logicalType":"big-decimal"}`, big.NewRat(1, 8), `"0.125"`},
	{`{"type":"long","logicalType":"timestamp-micros"}`, noon.Add(time.Microsecond), `"2024-03-01T12:00:00.000001Z"`},
	{`{"type":"long","logicalType":"timestamp-millis"}`, int64(math.MaxInt64), `9223372036854775807`},
	{`{"type":"long","logicalType":"local-timestamp-millis"}`, noon, `"2024-03-01T12:00:00"`},
	{`{"type":"int","logicalType":"date"}`, noon, `"2024-03-01"`},
	{`{"type":"int","logicalType":"date"}`, int32(math.MinInt32), `-2147483648`},
	{`{"type":"int","logicalType":"time-millis"}`, time.Minute, `60000`},
	{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, [16]byte{15: 1}, `"00000000-0000-0000-0000-000000000001"`},
	{`{"type":"fixed","name":"F","size":16}`, [16]byte{}, `"AAAAAAAAAAAAAAAAAAAAAA=="`},
	{`{"type":"fixed","name":"P","size":12,"logicalType":"duration"}`, avro.Duration{Months: 1}, `"AQAAAAAAAAAAAAAA"`},
	{`["null","string"]`, nil, `null`},
	{`["null",{"type":"long","logicalType":"timestamp-millis"}]`, noon, `"2024-03-01T12:00:00Z"`},
	{`["null",{"type":"map","values":"int"}]`, object{"map": object{"map": 1}}, `{"map":1}`},
	{`["int","long"]`, int64(1), `{"long":1}`},
	{`["string",{"type":"enum","name":"E","symbols":["A"]}]`, object{"shop.E": "A"}, `{"shop.E":"A"}`},
	{`{"type":"array","items":["null","Box"]}`, []any{nil, object{"v": []any{}, "id": "in"}}, `[null,{"v":[],"id":"in"}]`},
}

func boxed(schema string) string { return record("shop.Box", field("v", schema), idField) }

func TestAnEditOfAvroAsJSONChangesOnlyWhatWasEdited(t *testing.T) {
	f := newFixture(t)
	v := f.viewer()
	for _, c := range avroValues {
		e := f.avro(boxed(c.schema), object{"v": c.value, "id": "old"})
		shown, err := v.Show(t.Context(), e)
		f.check(err)
		f.equal(string(shown.JSON), `{"v":`+c.shown+`,"id":"old"}`)
		data, err := v.Replace(t.Context(), e, []byte(`{"id":"new","v":`+c.shown+`}`))
		f.check(err)
		f.equal(data, f.avro(boxed(c.schema), object{"v": c.value, "id": "new"}).Data)
	}
}

func TestJSONThatSaysTheSameGivesTheSameBytes(t *testing.T) {
	f := newFixture(t)
	schema := record("R", field("n", `{"type":"array","items":"double"}`))
	// The array is in two blocks, as no encoder here would write it.
	one := "\x02\x00\x00\x00\x00\x00\x00\xf0\x3f"
	for data, texts := range map[string][]string{
		string(f.register("a", sr.TypeAvro, schema)) + one + one + "\x00":                    {`{"n":[1,1]}`, "{ \"n\": [1.0,\r\n1e0] }"},
		string(f.register("j", sr.TypeJSON, orderJSONSchema)) + `{ "cents": -1, "id": "a" }`: {`{"id":"a","cents":-1}`},
		string(f.registerShop()) + "\x00\x12\x00\x0a\x01a":                                   {`{"id":"a","total":{}}`, `{"id":"a","total":{"cents":0}}`},
	} {
		for _, text := range texts {
			got, err := f.viewer().Replace(t.Context(), codec.Encoded{Data: []byte(data)}, []byte(text))
			f.check(err)
			f.equal(string(got), data)
		}
	}
}

func TestAnEditThatDoesNotFitNamesItsPlace(t *testing.T) {
	f := newFixture(t)
	v := f.viewer()
	refused := func(e codec.Encoded, text, cause string) {
		t.Helper()
		fails[[]byte](f, codec.BadElement, cause)(v.Replace(t.Context(), e, []byte(text)))
	}
	e := f.avro(logicalSchema("millis"), someLogical)
	shown, err := v.Show(t.Context(), e)
	f.check(err)
	for _, c := range [][3]string{
		{`"total"`, `"totl"`, `Logical has no field "totl"`}, {`"total":"-12.50",`, ``, "total"},
		{`-12.50`, `12,50`, "must be a decimal number"}, {`-12.50`, `12.505`, "total"}, {`-12.50`, `123456789012`, "precision"},
		{`2024-03-01T12:00:00Z`, `yesterday`, "field at"}, {`32400000`, `1.5`, "opens"}, {`}`, ``, "not JSON"},
	} {
		refused(e, strings.Replace(string(shown.JSON), c[0], c[1], 1), c[2])
	}
	refused(f.avro(boxed(`["int","long"]`), object{"v": 1, "id": ""}), `{"v":2,"id":""}`, `Box.v is a union, so it must name its type, as in {"long": …}`)
	refused(f.avro(boxed(`"string"`), object{"v": "", "id": ""}), `{"v":2,"id":""}`, "Box.v must be in quotes")
	refused(f.avro(boxed(`"long"`), object{"v": 1, "id": ""}), `{"v":null,"id":""}`, "field v")
	refused(f.protobuf(append(f.registerShop(), 0), someOrder), `{"totl":{}}`, `unknown field "totl"`)
	refused(codec.Encoded{Data: append(f.register("j", sr.TypeJSON, orderJSONSchema), `{}`...)}, `{"id":1}`, "at '/id'")
}

func TestProtobufIsShownAndEditedWithNoGeneratedCode(t *testing.T) {
	for _, framing := range []string{"PrefixSchemaIdSerializer", "HeaderSchemaIdSerializer"} {
		f := newFixture(t)
		f.registerShop()
		c := open(f, protobuf.Format[*shoppb.Order](), "use.latest.version=true", "value.schema.id.serializer="+framing)
		e := encode(f, c, someOrder)
		shown, err := f.viewer().Show(t.Context(), e)
		f.check(err)
		f.equal(string(shown.JSON), `{"id":"A2","total":{"cents":"1250","currency":"EUR"},"placed_at":"2024-03-01T12:00:00Z"}`)
		data, err := f.viewer().Replace(t.Context(), e, []byte(`{"id":"B","total":{"cents":5}}`))
		f.check(err)
		f.equal(data, encode(f, c, &shoppb.Order{Id: "B", Total: &shoppb.Price{Cents: 5}}).Data)

		e.Data = append(e.Data, 0x78, 1) // An edit would lose this field.
		if _, err = f.viewer().Show(t.Context(), e); !codec.IsFault(err) || !strings.Contains(err.Error(), "fields that the schema lacks") {
			t.Errorf("got %v", err)
		}
	}
}

func TestWhatAnAnyHoldsIsShownWholeOrNotAtAll(t *testing.T) {
	const schema = `syntax = "proto3"; import "google/protobuf/any.proto";
		message Box { google.protobuf.Any one = 1; repeated google.protobuf.Any list = 2; map<string, google.protobuf.Any> named = 3; }`
	within := func(number protowire.Number, inner []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), inner)
	}
	packed := func(box []byte) []byte { return append(within(1, []byte("t/Box")), within(2, box)...) }
	f := newFixture(t)
	prefix := slices.Clip(append(f.register("p", sr.TypeProtobuf, schema), 0))
	lossy := packed([]byte{0x78, 1})
	for _, payload := range [][]byte{within(1, lossy), within(2, lossy), within(3, within(2, lossy)), within(1, packed(within(1, lossy)))} {
		f.wantUnshown(append(prefix, payload...), "fields that the schema lacks")
	}
	var deep []byte
	for range 16 {
		deep = within(1, packed(deep))
	}
	_, err := f.viewer().Show(t.Context(), codec.Encoded{Data: append(prefix, deep...)})
	f.check(err)
	f.wantUnshown(append(prefix, within(1, packed(deep))...), "more than 16 levels of Any")
}

// Whatever is shown must also be taken back, and no damage may cause a panic or look like an outage.
func TestDamagedPayloadsAreShownWholeOrAreFaults(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	v, shownWhole := f.viewer(), 0
	for _, c := range avroValues {
		whole := f.avro(boxed(c.schema), object{"v": c.value, "id": "old"}).Data
		for range 200 {
			e := codec.Encoded{Data: slices.Clone(whole)}
			e.Data[5+random.IntN(len(whole)-5)] = byte(random.Uint32())
			shown, err := v.Show(t.Context(), e)
			if codec.IsFault(err) {
				continue
			}
			f.check(err)
			shownWhole++
			at := strings.LastIndex(string(shown.JSON), `"id":`)
			edited := string(shown.JSON[:at]) + `"id":"edited"}`
			if e.Data, err = v.Replace(t.Context(), e, []byte(edited)); codec.IsFault(err) && strings.Contains(c.schema, "decimal") {
				continue // It has more digits than its schema allows.
			}
			f.check(err)
			shown, err = v.Show(t.Context(), e)
			f.check(err)
			f.equal(string(shown.JSON), edited)
		}
	}
	if shownWhole < 1000 {
		t.Errorf("only %d payloads were shown", shownWhole)
	}
}
