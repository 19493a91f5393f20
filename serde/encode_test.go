package serde_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/serde"
)

// encodeToItsID sends each order to the topic that its ID names.
var encodeToItsID = serde.EncodeMessageFn(serde.Bytes(), orderAvro, func(o Order) (serde.Message[[]byte, Order], error) {
	return serde.Message[[]byte, Order]{NullKey: true, Value: o, Topic: o.ID}, nil
})

func TestAMessageWhoseTopicHasNoFittingSubjectIsALetter(t *testing.T) {
	for setting, value := range map[string]string{"auto.register.schemas": "false", "use.latest.version": "true"} {
		s := newServer(t)
		prefix := s.prefix(orderSchema)
		s.SeedSchema("other-value", 1, 9, sr.Schema{Schema: `"string"`})
		var asked atomic.Int64
		s.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(r.URL.Path, "typo") {
				asked.Add(1)
			}
			return false
		})
		d := drive(t, through(decodeJSON(serde.Registry{}), encodeToItsID(s.registry().With(setting, value), "")))
		var records []kafkaio.Record
		for range 100 {
			records = append(records, kafkaio.Record{Value: []byte(`{"id":"typo"}`)})
		}
		d.PutRecords("in", records...)
		d.Put("in", "key", `{"id":"other"}`)
		letters := causes(d.DeadLetters("dlq"))
		equal(t, len(letters), 101)
		equal(t, asked.Load() < 100, true)
		contains(t, letters, `serde.encodingError: the value: subject "typo-value"`)
		contains(t, letters, `serde.encodingError: the value: subject "other-value"`)

		s.down.Store(true)
		d.Put("in", "key", `{"id":"in"}`)
		wait(d, 10)
		s.down.Store(false)
		wait(d, 1)
		equal(t, values(d.Read("out")), []string{prefix + "\x04in\x00"})
	}
}

func TestASubjectThatAllTopicsShareIsWaitedFor(t *testing.T) {
	r := newServer(t).registry().With("auto.register.schemas", "false")
	for _, shared := range []serde.Registry{r.With("value.subject.name.strategy", "RecordNameStrategy"), r.With("use.schema.id", "9")} {
		d := drive(t, through(decodeJSON(serde.Registry{}), encodeToItsID(shared, "")))
		d.Put("in", "key", `{"id":"in"}`)
		wait(d, 10)
		equal(t, causes(d.DeadLetters("dlq")), nil)
	}
}

var encodeKeepingKey = serde.EncodeMessageFn(serde.Bytes(), serde.String(), func(r kafkaio.Record) (serde.Message[[]byte, string], error) {
	return serde.Message[[]byte, string]{Key: r.Key, NullKey: r.Key == nil, Value: "new", Headers: r.Headers}, nil
})

func TestAPartThatPassesAsBytesKeepsTheHeaderThatNamesItsSchema(t *testing.T) {
	headers := []kafkaio.Header{{Key: "__key_schema_id", Value: []byte("\x00\x00\x00\x00\x01")}, {Key: "__value_schema_id", Value: []byte("\x00\x00\x00\x00\x02")}}
	d := drive(t, func(in weir.Composer[kafkaio.Record]) weir.Composer[kafkaio.Record] {
		return weir.Apply(in, "Encode", encodeKeepingKey(serde.Registry{}, "out"))
	})
	d.PutRecords("in", kafkaio.Record{Key: []byte("\x02k"), Headers: headers})
	equal(t, d.Read("out"), []kafkaio.Record{{Key: []byte("\x02k"), Value: []byte("new"), Headers: headers[:1]}})
	d.PutRecords("in", kafkaio.Record{Headers: headers})
	equal(t, d.Read("out"), []kafkaio.Record{{Value: []byte("new")}})
}
