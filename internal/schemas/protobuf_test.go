package schemas_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/protobuf"
	"github.com/weirstream/weir/internal/schemas/testdata/shoppb"
)

var someOrder = &shoppb.Order{Id: "A2", Total: &shoppb.Price{Cents: 1250, Currency: "EUR"}, PlacedAt: timestamppb.New(noon)}

// registerShop registers the files as text, which is how a registry gives them back.
func (f fixture) registerShop() []byte {
	f.register("prices", sr.TypeProtobuf, f.file("testdata/shoppb/price.proto"))
	return f.register("orders-value", sr.TypeProtobuf, f.file("testdata/shoppb/order.proto"), sr.SchemaReference{Name: "price.proto", Subject: "prices", Version: 1})
}

func (f fixture) protobuf(prefix []byte, message proto.Message) codec.Encoded {
	data, err := proto.MarshalOptions{}.MarshalAppend(prefix, message)
	f.check(err)
	return codec.Encoded{Data: data}
}

func TestAMessageIsRegisteredWithItsImportsAndFramedWithItsIndex(t *testing.T) {
	f := newFixture(t)
	orders, keys := open(f, protobuf.Format[*shoppb.Order]()), open(f, protobuf.Format[*shoppb.Refund_Key]())
	e := encode(f, orders, someOrder)
	f.equal(e, f.protobuf([]byte{0, 0, 0, 0, 2, 0}, someOrder))
	wantDecoded(f, orders, e, someOrder)
	stored, _ := f.GetSchema("orders-value", 1)
	f.equal(stored.References, []sr.SchemaReference{{Name: "price.proto", Subject: "price.proto", Version: 1}})

	key := &shoppb.Refund_Key{OrderId: "A2"}
	e = encode(f, keys, key)
	f.equal(e, f.protobuf([]byte{0, 0, 0, 0, 2, 4, 2, 0}, key))
	wantDecoded(f, keys, e, key)
}

func TestAnEmptyMessageWithItsSchemaInAHeaderIsNoTombstone(t *testing.T) {
	f := newFixture(t)
	c := open(f, protobuf.Format[*shoppb.Refund](), "value.schema.id.serializer=HeaderSchemaIdSerializer")
	e := encode(f, c, &shoppb.Refund{})
	f.equal([][]byte{e.Data, e.Header[17:]}, [][]byte{{}, {2, 2}})
	wantDecoded(f, c, e, &shoppb.Refund{})
}

func TestTheIndexIsThatOfTheSchemaThatIsWrittenWith(t *testing.T) {
	f := newFixture(t)
	prefix := f.register("orders-value", sr.TypeProtobuf, `syntax = "proto3"; package shop; message A {} message B {} message Refund { string id = 1; }`)
	refund := &shoppb.Refund{Id: "r"}
	f.equal(encode(f, open(f, protobuf.Format[*shoppb.Refund](), "use.latest.version=true"), refund), f.protobuf(append(prefix, 2, 4), refund))
	wantUnwritten(f, open(f, protobuf.Format[*shoppb.Order](), "use.latest.version=true"), someOrder, blameless, "no message shop.Order")
}

func TestASchemaMayImportWhatARegistryHasBuiltIn(t *testing.T) {
	f := newFixture(t)
	prefix := f.register("refunds", sr.TypeProtobuf, `syntax = "proto3";
		import "confluent/meta.proto"; import "confluent/type/decimal.proto"; import "google/type/date.proto"; import "google/type/color.proto";
		message Refund {
			string id = 1 [(confluent.field_meta) = { params: [{ key: "connect.type", value: "text" }] }];
			confluent.type.Decimal amount = 2;
			google.type.Date day = 3;
		}`)
	wantDecoded(f, open(f, protobuf.Format[*shoppb.Refund]()), f.protobuf(append(prefix, 0), &shoppb.Refund{Id: "r"}), &shoppb.Refund{Id: "r"})
}

func TestWrongProtobufIsAFaultThatSaysWhy(t *testing.T) {
	f := newFixture(t)
	c, prefix := open(f, protobuf.Format[*shoppb.Order]()), f.registerShop()
	wantDecoded(f, c, f.protobuf(append(prefix, 0), someOrder), someOrder)
	wantFault(f, c, prefix, codec.BadFraming, "index")
	wantFault(f, c, append(prefix, 0xfe, 0xff, 0xff, 0x7f), codec.BadFraming, "index")
	wantFault(f, c, append(prefix, 2, 18), codec.BadSchema, "no message at the index [9]")
	wantFault(f, c, append(prefix, 2, 1), codec.BadSchema, "no message at the index [-1]")
	wantFault(f, c, append(prefix, 2, 2), codec.BadSchema, "the record is a shop.Refund, and the step reads shop.Order")
	wantFault(f, c, append(prefix, 0, 10, 99), codec.BadPayload, "cannot parse")
	deep := &shoppb.Order{}
	for range codec.MostNesting {
		deep = &shoppb.Order{Replaces: deep}
	}
	wantFault(f, c, f.protobuf(append(prefix, 0), deep).Data, codec.BadPayload, "recursion")

	for text, cause := range map[string]string{
		`message Order { P total = 2; } message P { double cents = 1; }`: "field 1 of P is written as double cents, and would be read as int64 cents",
		`import "testdata/shoppb/price.proto"; message Order {}`:         "no reference for this import",
		`message Order {`: "syntax error",
	} {
		wantFault(f, c, append(f.register("others", sr.TypeProtobuf, `syntax = "proto3";`+text), 0), codec.BadSchema, cause)
	}
	wantUnwritten(f, c, &shoppb.Order{Id: "\xff"}, codec.BadElement, "UTF-8")
	wantUnwritten(f, c, nil, codec.BadElement, "nil")
}
