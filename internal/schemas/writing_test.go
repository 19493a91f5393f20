package schemas_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
)

func TestEachStrategyNamesItsSubject(t *testing.T) {
	for strategy, subject := range map[string]string{
		"": "orders-value", "io.confluent.kafka.serializers.subject.RecordNameStrategy": "shop.Order", "TopicRecordNameStrategy": "orders-shop.Order",
	} {
		f := newFixture(t)
		e := encode(f, open(f, avroOf[order](orderSchema), "value.subject.name.strategy="+strategy, "key.subject.name.strategy=RecordNameStrategy"), order{"A2", 3})
		f.equal(e, codec.Encoded{Data: []byte("\x00\x00\x00\x00\x01\x04A2\x06")})
		if !f.SubjectExists(subject) {
			t.Errorf("%q has registered nothing under %s", strategy, subject)
		}
	}
}

func TestASchemaIsAskedForOnce(t *testing.T) {
	f := newFixture(t)
	var requests atomic.Int64
	f.Intercept(func(http.ResponseWriter, *http.Request) bool { requests.Add(1); return false })
	writer := open(f, avroOf[order](orderSchema))
	for range 3 {
		wantDecoded(f, open(f, avroOf[order](orderSchema)), encode(f, writer, order{"a", 1}), order{"a", 1})
	}
	f.equal(requests.Load(), int64(4)) // to look, register and look again, and one for all readers
}

func TestTheHeaderFramingLeavesThePayloadBare(t *testing.T) {
	f := newFixture(t)
	e := encode(f, open(f, avroOf[order](orderSchema), "value.schema.id.serializer=HeaderSchemaIdSerializer"), order{"A2", 3})
	if string(e.Data) != "\x04A2\x06" || len(e.Header) != 17 || e.Header[0] != 1 {
		t.Fatalf("got %q", e)
	}
	reader := open(f, avroOf[order](orderSchema))
	wantDecoded(f, reader, e, order{"A2", 3})
	wantDecoded(f, reader, codec.Encoded{Data: append(e.Header[:17:17], e.Data...)}, order{"A2", 3})
}

func TestASchemaThatTheRegistryLacksOrRefusesIsNoFaultOfTheElement(t *testing.T) {
	f := newFixture(t)
	c := open(f, avroOf[order](orderSchema), "auto.register.schemas=false")
	wantUnwritten(f, c, order{}, blameless, `subject "orders-value": it lacks the step's schema, and auto.register.schemas is false`)
	wantUnwritten(f, open(f, avroOf[order](orderSchema), "use.latest.version=true"), order{}, blameless, "40401")
	wantUnwritten(f, open(f, avroOf[order](orderSchema), "use.schema.id=9"), order{}, blameless, "40403")
	f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		registers := strings.HasSuffix(r.URL.Path, "/versions")
		if registers {
			http.Error(w, `{"error_code":409,"message":"incompatible with an earlier schema"}`, http.StatusConflict)
		}
		return registers
	})
	registering := open(f, avroOf[order](orderSchema))
	wantUnwritten(f, registering, order{}, blameless, "incompatible with an earlier schema")

	prefix := f.register("orders-value", sr.TypeAvro, orderSchema)
	f.equal(encode(f, c, order{}).Data, append(prefix, 0, 0))
	f.equal(encode(f, registering, order{}).Data, append(prefix, 0, 0))
}

func TestAnElementIsWrittenAsTheSchemaThatTheSettingsChoose(t *testing.T) {
	f := newFixture(t)
	first := f.avro(orderSchema, order{"a", 1})
	later := record("shop.Order", field("country", `["string","null"]`, `"default":"FR"`), field("cents", `"double"`), idField)
	second := f.avro(later, object{"country": "FR", "cents": 1.0, "id": "a"})
	f.equal(encode(f, open(f, avroOf[order](orderSchema), "use.latest.version=true"), order{"a", 1}), second)
	f.equal(encode(f, open(f, avroOf[order](orderSchema), "use.schema.id=1"), order{"a", 1}), first)

	f.register("orders-value", sr.TypeAvro, record("shop.Order", field("vat", `"long"`)))
	wantUnwritten(f, open(f, avroOf[order](orderSchema), "use.latest.version=true"), order{}, blameless, "vat")
}

func TestASchemaThatEncryptsIsNeitherWrittenInClearNorReadAsIfItWere(t *testing.T) {
	f := newFixture(t)
	rules := &sr.SchemaRuleSet{DomainRules: []sr.SchemaRule{{Name: "pii", Type: "ENCRYPT"}}}
	f.SeedSchema("orders-value", 1, 1, sr.Schema{Schema: orderSchema, SchemaRuleSet: rules})
	c := open(f, avroOf[order](orderSchema), "use.latest.version=true")
	wantUnwritten(f, c, order{}, blameless, "it has rules")
	wantUnwritten(f, open(f, avroOf[order](orderSchema)), order{}, blameless, "it has rules")
	wantFault(f, c, []byte{0, 0, 0, 0, 1, 0, 0}, codec.BadSchema, "encrypts")
}
