package schemas_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
)

const orderJSONSchema = `{"title":"Order","type":"object","required":["id"],"properties":{"id":{"type":"string"},"cents":{"type":"integer","minimum":0}}}`

func TestPlainJSONRefusesWhatItWouldSilentlyChange(t *testing.T) {
	f := newFixture(t)
	c := open(f, codec.JSON[order]())
	f.equal(string(encode(f, c, order{"<a>", 1}).Data), `{"id":"<a>","cents":1}`)
	wantDecoded(f, c, codec.Encoded{Data: []byte("\ufeff{\"id\":\"a\",\r\n\"more\":1}\r\n")}, order{ID: "a"})
	for text, cause := range map[string]string{
		"": "empty", " null": "null", "{\"id\":\"\xe9\"}": "UTF-8", `{"id":"a"}}`: "at byte 11", `{"cents":"1"}`: "order.cents", strings.Repeat("[", 1001): "1000 levels",
	} {
		wantFault(f, c, []byte(text), codec.BadPayload, cause)
	}
	brackets := order{ID: `"` + strings.Repeat("[", 2000)}
	wantDecoded(f, c, encode(f, c, brackets), brackets)
	wantFault(f, c, []byte("\x00\x00\x00\x00\x01{}"), codec.BadFraming, "Schema Registry's framing")
	wantFault(f, open(f, codec.String()), []byte("\xff"), codec.BadPayload, "UTF-8")
	f.equal(encode(f, open(f, codec.String()), "").Data, []byte{})
	f.equal(encode(f, open(f, codec.Bytes()), nil).Data, []byte{})
}

func TestJSONIsCheckedAgainstTheProgramsSchemaOrElseTheWriters(t *testing.T) {
	f := newFixture(t)
	own, none := open(f, jsonOf[order](orderJSONSchema)), open(f, jsonOf[order](""))
	e := encode(f, own, order{"a", 1})
	f.equal(string(e.Data), "\x00\x00\x00\x00\x01"+`{"id":"a","cents":1}`)
	wantUnwritten(f, own, order{"a", -1}, codec.BadElement, "at '/cents': minimum")

	strict, lax := e.Data[:5:5], f.register("lax", sr.TypeJSON, `{}`)
	wantFault(f, none, append(strict, `{"cents":1.5}`...), codec.BadPayload, "at '': missing property 'id'; at '/cents': got number, want integer")
	wantFault(f, none, append(strict, `{"id":"a"} x`...), codec.BadPayload, "more follows")
	wantFault(f, none, append(strict, `{"id":"a","cents":1e999999999}`...), codec.BadPayload, "exponent is over 1000")
	wantFault(f, own, append(lax, `{}`...), codec.BadPayload, "missing property")
	wantDecoded(f, none, codec.Encoded{Data: append(lax, `{}`...)}, order{})
	wantDecoded(f, open(f, jsonOf[order](orderJSONSchema), "json.fail.invalid.schema=false"), codec.Encoded{Data: append(strict, `{}`...)}, order{})
}

func TestARefIsOneOfTheSchemasReferencesHoweverItIsWritten(t *testing.T) {
	for _, c := range []struct{ id, name string }{
		{"", "order.json"}, {"", "./types/order.json"}, {"", "shop.Order"}, {"https://shop.invalid/a/b.json", "../order.json"}, {"", "https://shop.invalid/order"}, {"", "urn:shop:order"},
	} {
		f := newFixture(t)
		f.register("order", sr.TypeJSON, orderJSONSchema)
		schema := `{"$id":"` + c.id + `","type":"array","items":{"$ref":"` + c.name + `"}}`
		writer := open(f, jsonOf[[]order](schema, codec.Reference{Name: c.name, Subject: "order", Version: 1}))
		prefix := encode(f, writer, []order{{"a", 1}}).Data[:5:5]
		wantFault(f, open(f, jsonOf[[]order]("")), append(prefix, `[{}]`...), codec.BadPayload, "at '/0': missing property 'id'")
	}
}

func TestARefReadsNoFileAndNoURL(t *testing.T) {
	f, server := newFixture(t), newFixture(t)
	server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool { t.Error("fetched", r.URL); return true })
	path := filepath.Join(t.TempDir(), "schema.json")
	f.check(os.WriteFile(path, []byte(`{}`), 0o600))
	c := open(f, jsonOf[order](""))
	for _, schema := range []string{`{"$ref":"file://` + path + `"}`, `{"$ref":"` + path + `"}`, `{"$ref":"` + server.URL() + `/a"}`, `{"$schema":"` + server.URL() + `/a"}`} {
		wantFault(f, c, append(f.register("s", sr.TypeJSON, schema), `{}`...), codec.BadSchema, "no file or URL is read")
	}
	wantFault(f, c, append(f.register("s", sr.TypeJSON, `{"$ref":"#"}`), `{}`...), codec.BadPayload, "cycle")
}
