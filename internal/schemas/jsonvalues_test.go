package schemas_test

import (
	"encoding/json"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
)

func TestANameInAnotherCaseDoesNotEscapeTheSchema(t *testing.T) {
	f := newFixture(t)
	for _, text := range []string{`{"id":"a","cents":1,"Cents":-5}`, `{"id":"a","CENTS":-5}`, `{"id":"a","cent\u017f":-5}`} {
		f.wantInvalid(orderJSONSchema, text, `which Go takes for the schema's "cents"`)
		f.wantInvalid(`{"items":{"allOf":[`+orderJSONSchema+`]}}`, `[`+text+`]`, `the schema's "cents"`)
	}
	f.wantInvalid(`{"not":{"required":["cents"],"properties":{"cents":{"maximum":-1}}}}`, `{"cents":1,"Cents":-5}`, `the schema's "cents"`)
	f.wantValid(orderJSONSchema, `{"id":"a","labels":{"ID":1,"id":2}}`)
	f.wantValid(`{"properties":{"e":{},"E":{}}}`, `{"e":1,"E":2}`)
}

func TestANameThatComesTwiceIsRefused(t *testing.T) {
	f := newFixture(t)
	plain, v := open(f, codec.JSON[order]()), f.viewer()
	for _, text := range []string{`{"id":"a","id":"b"}`, `{"id":"a","more":{"x":{}},"\u0069d":"b"}`, `{"id":"a","more":[{"id":1,"id":1}]}`} {
		f.wantInvalid(orderJSONSchema, text, `the name "id" twice`)
		wantFault(f, plain, []byte(text), codec.BadPayload, `the name "id" twice`)
		fails[[]byte](f, codec.BadElement, "twice")(v.Replace(t.Context(), f.avro(orderSchema, order{"b", 7}), []byte(text)))
	}
	wantDecoded(f, plain, codec.Encoded{Data: []byte(`{"more":[{"id":1},{"id":"\\"}],"id":"\",\"id\":}"}`)}, order{ID: `","id":}`})
}

func TestAFormatIsNotAssertedAndAGoIntegerTakesNoFraction(t *testing.T) {
	f := newFixture(t)
	f.wantValid(`{"format":"date-time"}`, `"2024-03-01T12:00:00"`)
	data := append(f.register("s", sr.TypeJSON, orderJSONSchema), `{"id":"a","cents":1.0}`...)
	wantFault(f, open(f, jsonOf[order]("")), data, codec.BadPayload, "number 1.0")
}

func TestJSONWritesNothingThatItChangesOrWouldNotRead(t *testing.T) {
	type note struct {
		Tags   map[string][]string
		Raw    json.RawMessage
		Hidden string `json:"-"`
	}
	f := newFixture(t)
	for _, c := range []codec.Codec[*note]{open(f, codec.JSON[*note]()), open(f, jsonOf[*note](`{}`)), open(f, jsonOf[*note](`{}`), "json.fail.invalid.schema=false")} {
		wantUnwritten(f, c, nil, codec.BadElement, "null")
		wantUnwritten(f, c, &note{Tags: map[string][]string{"a": {"\xff"}}}, codec.BadElement, "UTF-8")
		wantUnwritten(f, c, &note{Tags: map[string][]string{"\xff": nil}}, codec.BadElement, "UTF-8")
		wantUnwritten(f, c, &note{Raw: []byte("\"\xff\"")}, codec.BadElement, "UTF-8")
		wantUnwritten(f, c, &note{Raw: []byte(`{"a":1,"a":2}`)}, codec.BadElement, "twice")
		encode(f, c, &note{Tags: map[string][]string{"\ufffd": {`\ufffd`}}, Raw: []byte(`"\ufffd"`), Hidden: "\xff"})
	}
	f.equal(string(encode(f, open(f, codec.JSON[[]order]()), nil).Data), `[]`)
	f.equal(string(encode(f, open(f, codec.JSON[map[string]int]()), nil).Data), `{}`)
}
