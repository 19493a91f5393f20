package kafkaio_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

// brokers are the listeners that the tests share: kfake's or, under the tag kafka, those of one Apache Kafka node.
var brokers struct {
	// plain and mutualTLS allow everything. saslTLS allows admin everything, and guest only to describe topics.
	plain, mutualTLS, saslTLS string
	pki                       *pki
}

// password needs every kind of escape. No output may hold its first word.
const (
	secret   = "hunter2"
	password = secret + ` "\=;#`
)

func TestMain(m *testing.M) {
	flag.Parse()
	log.LogLevel = "warn"
	*jobopts.EnvironmentType = "loopback" // Prism sets this only at its first job, and would otherwise want Docker.
	beam.Init()
	os.Exit(func() int {
		dir, err := os.MkdirTemp("", "kafkaio")
		check(err)
		defer os.RemoveAll(dir)
		brokers.pki = newPKI(dir)
		defer startBrokers(dir)()
		return m.Run()
	}())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func plain() kafkaio.Cluster { return kafkaio.Cluster{BootstrapServers: []string{brokers.plain}} }

var names atomic.Int64

func newName() string { return fmt.Sprintf("t%d", names.Add(1)) }

// topic is a test's own topic, with a client that may do anything to it.
type topic struct {
	t       *testing.T
	name    string
	cluster spec.Cluster
	client  *kgo.Client
	admin   *kadm.Client
}

func openTopic(t *testing.T, cluster spec.Cluster, name string) *topic {
	tp := &topic{t: t, name: name, cluster: cluster}
	tp.client = tp.connect()
	tp.admin = kadm.NewClient(tp.client)
	return tp
}

func newTopic(t *testing.T, partitions int32) *topic {
	return newTopicOn(t, spec.Cluster{Servers: []string{brokers.plain}}, partitions, nil)
}

func newTopicOn(t *testing.T, cluster spec.Cluster, partitions int32, configs map[string]*string) *topic {
	tp := openTopic(t, cluster, newName())
	must(tp.admin.CreateTopic(t.Context(), partitions, 1, configs, tp.name))
	tp.awaitPartitions(int(partitions))
	return tp
}

func (tp *topic) awaitPartitions(n int) {
	eventually(tp.t, "the topic's partitions", func() bool {
		described, _ := conn.DescribeTopic(tp.t.Context(), tp.client, tp.name)
		return described.Partitions == n
	})
}

func (tp *topic) connect(opts ...kgo.Opt) *kgo.Client {
	opts = append(opts, kgo.DefaultProduceTopic(tp.name), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))
	client := must(conn.Connect(tp.t.Context(), tp.cluster, opts...))
	tp.t.Cleanup(client.Close)
	return client
}

func (tp *topic) produce(records ...*kgo.Record) {
	check(tp.client.ProduceSync(context.Background(), records...).FirstErr())
}

// base is a whole minute, and recent enough that retention leaves its records alone.
var base = time.Now().Add(-time.Hour).Truncate(time.Minute).UTC()

func at(minute int) time.Time { return base.Add(time.Duration(minute) * time.Minute) }

func rec(partition int32, minute int, value string) *kgo.Record {
	return &kgo.Record{Partition: partition, Timestamp: at(minute), Value: []byte(value)}
}

// contents returns everything committed, in order within each partition.
func (tp *topic) contents() []*kgo.Record {
	left := map[int32]int64{}
	starts := must(tp.admin.ListStartOffsets(tp.t.Context(), tp.name))
	must(tp.admin.ListEndOffsets(tp.t.Context(), tp.name)).Each(func(end kadm.ListedOffset) {
		if end.Offset > starts[tp.name][end.Partition].Offset {
			left[end.Partition] = end.Offset
		}
	})
	client := tp.connect(kgo.ConsumeTopics(tp.name), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	var records []*kgo.Record
	for len(left) > 0 {
		fetches := client.PollFetches(tp.t.Context())
		check(fetches.Err())
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= left[r.Partition] {
				delete(left, r.Partition)
			}
		}
	}
	return records
}

// eventually has a deadline only so that a hang fails with a name.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func onPrism(t *testing.T, build func(beam.Scope)) error {
	p, s := beam.NewPipelineWithRoot()
	build(s)
	_, err := prism.Execute(context.WithoutCancel(t.Context()), p)
	return err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
	if strings.Contains(err.Error(), secret) {
		t.Errorf("the error holds the password: %v", err)
	}
}

// seen is an element that reached the end of a pipeline.
type seen struct {
	kafkaio.Record
	time time.Time
}

// sink is what a pipeline in this process has output.
type sink struct {
	mu   sync.Mutex
	seen []seen
}

var sinks sync.Map // name to *sink

type collectFn struct{ Sink string }

func (fn *collectFn) ProcessElement(t beam.EventTime, r kafkaio.Record) {
	v, _ := sinks.Load(fn.Sink)
	k := v.(*sink)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.seen = append(k.seen, seen{r, t.ToTime().UTC()})
}

func (k *sink) collect(s beam.Scope, records beam.PCollection) {
	name := newName()
	sinks.Store(name, k)
	beam.ParDo0(s, &collectFn{name}, records)
}

func (k *sink) all() []seen {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.seen)
}

// values are sorted.
func (k *sink) values() string {
	var values []string
	for _, r := range k.all() {
		values = append(values, string(r.Value))
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}

// readAll runs a bounded read on Prism.
func readAll(tp *topic, opts ...kafkaio.ReadOption) *sink {
	tp.t.Helper()
	out := new(sink)
	if err := onPrism(tp.t, func(s beam.Scope) {
		out.collect(s, kafkaio.Read(s, plain(), tp.name, append(opts, kafkaio.StopAtEnd())...))
	}); err != nil {
		tp.t.Fatal(err)
	}
	return out
}

var errStop = errors.New("the test is over")

func failAtStop(r kafkaio.Record) (kafkaio.Record, error) {
	if string(r.Value) == "stop" {
		return r, errStop
	}
	return r, nil
}

// stream runs an endless read on Prism until the test ends, when a last record fails it.
func stream(tp *topic, build func(beam.Scope, beam.PCollection), opts ...kafkaio.ReadOption) {
	cluster, done := kafkaio.Cluster{BootstrapServers: tp.cluster.Servers}, make(chan error, 1)
	go func() {
		done <- onPrism(tp.t, func(s beam.Scope) { build(s, beam.ParDo(s, failAtStop, kafkaio.Read(s, cluster, tp.name, opts...))) })
	}()
	client := tp.client // Its own cleanup comes later.
	tp.t.Cleanup(func() {
		check(client.ProduceSync(context.Background(), rec(0, 0, "stop")).FirstErr())
		wantError(tp.t, <-done, errStop.Error())
	})
}

func init() {
	beam.RegisterDoFn(&collectFn{})
	beam.RegisterDoFn(failAtStop)
}
