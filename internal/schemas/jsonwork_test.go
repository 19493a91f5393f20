package schemas_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
)

// checking returns a codec that goes by the writer's schema, and a payload of that.
func (f fixture) checking(schema, text string) (codec.Codec[json.RawMessage], []byte) {
	return open(f, jsonOf[json.RawMessage]("")), append(f.register("s", sr.TypeJSON, schema), text...)
}

func (f fixture) wantValid(schema, text string) {
	f.Helper()
	c, data := f.checking(schema, text)
	_, err := c.Decode(f.Context(), codec.Encoded{Data: data})
	f.check(err)
}

func (f fixture) wantInvalid(schema, text, cause string) {
	f.Helper()
	c, data := f.checking(schema, text)
	wantFault(f, c, data, codec.BadPayload, cause)
}

func nest(open, leaf, end string, levels int) string {
	return strings.Repeat(open, levels) + leaf + strings.Repeat(end, levels)
}

func TestWorkThatDoublesAtEachLevelEndsAtTheLimit(t *testing.T) {
	const branch, dynamic = `{"type":"array","items":{"$ref":"#"}}`, `{"type":"array","items":{"$dynamicRef":"inner#n"}}`
	text := nest(`[`, `1`, `]`, 19)
	for _, schema := range []string{
		`{"oneOf":[` + branch + `,` + branch + `]}`,
		`{"anyOf":[` + branch + `,` + branch + `]}`,
		`{"if":` + branch + `,"then":` + branch + `,"else":` + branch + `}`,
		`{"$schema":"https://json-schema.org/draft/2020-12/schema","$ref":"inner","$defs":{` +
			`"hidden":{"$dynamicAnchor":"n","anyOf":[` + dynamic + `,` + dynamic + `]},"inner":{"$id":"inner","$dynamicAnchor":"n","items":{"$dynamicRef":"#n"}}}}`,
	} {
		f := newFixture(t)
		f.wantInvalid(schema, "["+text+"]", "steps, which is the limit for its size")
		e := codec.Encoded{Data: f.register("s", sr.TypeJSON, schema)}
		fails[[]byte](f, codec.BadElement, "the limit for its size")(f.viewer().Replace(t.Context(), e, []byte("["+text+"]")))
	}
}

func TestADeepRecordOfAUnionWithTagsTakesLittleWork(t *testing.T) {
	const args = `"args":{"type":"array","items":{"$ref":"#"}}`
	const branches = `[{"type":"object","properties":{"op":{"const":"and"},` + args + `}},{"type":"object","properties":{"op":{"enum":["or"]},` + args + `}},{"type":"string"}]`
	f := newFixture(t)
	for _, schema := range []string{`{"oneOf":` + branches + `}`, `{"anyOf":` + branches + `}`} {
		f.allocatesUnder(8, func() { f.wantValid(schema, nest(`{"args":[`, `"x"`, `],"op":"or"}`, 100)) })
		f.allocatesUnder(150, func() { f.wantInvalid(schema, nest(`{"args":[`, `1`, `],"op":"or"}`, 16), "it breaks the schema") })
		f.wantInvalid(schema, `{"op":"xor"}`, "at '/op'")
	}
}

func TestManyErrorsTakeLittleMemory(t *testing.T) {
	const schema = `{"type":"array","items":{"$ref":"#"}}`
	f, ones := newFixture(t), strings.Repeat("1,", 9999)+"1"
	f.allocatesUnder(40, func() { f.wantInvalid(schema, nest(`[`, ones, `]`, 900), "it breaks the schema") })
	f.allocatesUnder(20, func() { f.wantInvalid(schema, `[`+ones+`]`, "and 9997 more") })
}

func TestALargeJSONRecordIsWithinTheLimit(t *testing.T) {
	var branches, definitions []string
	for n := range 30 {
		branches = append(branches, fmt.Sprintf(`{"$ref":"#/definitions/t%d"}`, n))
		definitions = append(definitions, fmt.Sprintf(`"t%d":{"required":["kind"],"properties":{"kind":{"const":"k%[1]d"},"cents":{"minimum":0}}}`, n))
	}
	f := newFixture(t)
	f.wantValid(`{"items":{"oneOf":[`+strings.Join(branches, ",")+`]},"definitions":{`+strings.Join(definitions, ",")+`}}`,
		`[`+strings.Repeat(`{"kind":"k29","cents":1},`, 20_000)+`{"kind":"k0"}]`)
	f.wantValid(`{"items":{"type":"integer"}}`, `[`+strings.Repeat(`1,`, 600_000)+`1]`)
	f.wantInvalid(`{"items":`+orderJSONSchema+`}`, `[`+strings.Repeat(`{"id":"a","cents":1},`, 50_000)+`{}]`, "at '/50000': missing property 'id'")
}

func TestABranchStillCountsForWhatIsUnevaluated(t *testing.T) {
	const schema = `{"$schema":"https://json-schema.org/draft/2020-12/schema","unevaluatedProperties":false,` +
		`"allOf":[{"properties":{"a":true}}],"anyOf":[{"properties":{"b":{"type":"string"}}},true]}`
	f := newFixture(t)
	f.wantValid(schema, `{"a":1,"b":""}`)
	f.wantInvalid(schema, `{"a":1,"b":1}`, "at '/b'")
	f.wantInvalid(`{"anyOf":[{"$ref":"#"}]}`, `{}`, "cycle")
}
