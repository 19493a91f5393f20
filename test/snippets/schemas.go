package snippets

import (
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/serde"
	"github.com/weirstream/weir/serde/avro"
)

var invoiceSchema string

// Invoice is what a topic has as Avro.
type Invoice struct {
	ID    string `avro:"id"`
	Total string `avro:"total"` // a decimal, such as "12.50"
}

var (
	invoiceAvro   = avro.Of[Invoice](invoiceSchema) // the text of an .avsc file
	decodeInvoice = serde.DecodeFn(invoiceAvro)
	encodeInvoice = serde.EncodeFn(invoiceAvro)
)

// Invoices copies a topic of Avro.
func Invoices(s beam.Scope, cluster kafkaio.Cluster) {
	registry := serde.Registry{URL: "http://localhost:8081"}
	records := weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, "invoices")).WithOrigin(dlq.KafkaOrigin)
	invoices := weir.Apply(records, "Decode", decodeInvoice(registry))
	result := weir.Apply(invoices, "Encode", encodeInvoice(registry, "checked")).Result()
	kafkaio.Write(s, cluster, "checked", result.Output)
	dlq.Write(s, cluster, "dlq", result.Failures)
}

// Change is what happened to an invoice.
type Change struct {
	ID      string
	Invoice Invoice
	Deleted bool
}

var decodeChange = serde.DecodeMessageFn(serde.String(), invoiceAvro,
	func(m serde.Message[string, Invoice]) (Change, error) {
		return Change{ID: m.Key, Invoice: m.Value, Deleted: m.Tombstone}, nil
	})

var encodeChange = serde.EncodeMessageFn(serde.String(), invoiceAvro,
	func(c Change) (serde.Message[string, Invoice], error) {
		return serde.Message[string, Invoice]{Key: c.ID, Value: c.Invoice, Tombstone: c.Deleted}, nil
	})

var decodeJSON = serde.DecodeFn(serde.JSON[Order]())(serde.Registry{})

// ManagedRegistry has a login and a strategy.
func ManagedRegistry() serde.Registry {
	registry := serde.Registry{URL: "https://registry.example.com"}.
		With("basic.auth.user.info", os.Getenv("REGISTRY_LOGIN")).
		With("auto.register.schemas", "false")
	return registry
}

var _ = []any{decodeChange, encodeChange, decodeJSON}
