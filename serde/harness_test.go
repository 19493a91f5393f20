package serde_test

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/serde"
	"github.com/weirstream/weir/serde/avro"
	"github.com/weirstream/weir/weirtest"
)

// TestMain lets the test binary be a worker too.
func TestMain(m *testing.M) {
	log.LogLevel = "error"
	ptest.MainWithDefault(m, "weir")
}

type Order struct {
	ID    string `avro:"id" json:"id"`
	Cents int64  `avro:"cents" json:"cents"`
}

const (
	orderSchema = `{"type":"record","name":"Order","namespace":"shop","fields":[{"name":"id","type":"string"},{"name":"cents","type":"long","default":0}]}`
	olderSchema = `{"type":"record","name":"Order","namespace":"shop","fields":[{"name":"id","type":"string"}]}`
)

var (
	orderAvro   = avro.Of[Order](orderSchema)
	decodeOrder = serde.DecodeFn(orderAvro)
	encodeOrder = serde.EncodeFn(orderAvro)
	decodeJSON  = serde.DecodeFn(serde.JSON[Order]())
	encodeJSON  = serde.EncodeFn(serde.JSON[Order]())
)

// server is a registry that can be taken down.
type server struct {
	*srfake.Registry
	t    *testing.T
	down atomic.Bool
}

func newServer(t *testing.T, options ...srfake.Option) *server {
	s := &server{Registry: srfake.New(options...), t: t}
	s.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		down := s.down.Load()
		if down {
			http.Error(w, "<html>no upstream</html>", http.StatusBadGateway)
		}
		return down
	})
	t.Cleanup(s.Close)
	return s
}

func (s *server) registry() serde.Registry { return serde.Registry{URL: s.URL()} }

// prefix registers an Avro schema, and returns the bytes before its payloads.
func (s *server) prefix(schema string) string {
	id, _, err := s.RegisterSchema("in-value", sr.Schema{Schema: schema})
	if err != nil {
		s.t.Fatal(err)
	}
	return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)))
}

type chain = func(weir.Composer[kafkaio.Record]) weir.Composer[kafkaio.Record]

func drive(t *testing.T, steps chain) *weirtest.Driver { return weirtest.NewDriver(t, pipeline(steps)) }

// pipeline runs steps from the topic "in" to "out", with dead letters in "dlq".
func pipeline(steps chain) func(beam.Scope, kafkaio.Cluster) {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		result := steps(weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, "in")).WithOrigin(dlq.KafkaOrigin)).Result()
		kafkaio.Write(s, cluster, "out", result.Output)
		dlq.Write(s, cluster, "dlq", result.Failures)
	}
}

func through[T any](decode weir.Step[kafkaio.Record, T], encode weir.Step[T, kafkaio.Record], options ...weir.Option) chain {
	return func(in weir.Composer[kafkaio.Record]) weir.Composer[kafkaio.Record] {
		return weir.Apply(weir.Apply(in, "Decode", decode, options...), "Encode", encode)
	}
}

func values(records []kafkaio.Record) (texts []string) {
	for _, r := range records {
		texts = append(texts, string(r.Value))
	}
	return texts
}

func causes(failures []weir.Failure) (texts []string) {
	for _, f := range failures {
		texts = append(texts, f.ExceptionType+": "+f.ExceptionMessage)
	}
	return texts
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform(), cmpopts.IgnoreFields(kafkaio.Record{}, "Topic", "Partition", "Offset", "Timestamp")); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, got any, part string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), part) {
		t.Errorf("%q is not in: %v", part, got)
	}
}
