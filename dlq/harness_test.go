package dlq_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
)

func TestMain(m *testing.M) {
	log.LogLevel = "warn"
	ptest.MainWithDefault(m, "prism")
}

var (
	errRefused = errors.New("refused")
	refuse     = weir.MapFn(func(r kafkaio.Record) (kafkaio.Record, error) { return r, errRefused })
	refuseText = weir.MapFn(func(s string) (string, error) { return s, errRefused })
	lastFour   = weir.OriginFn(func(card string) string { return "****" + card[len(card)-4:] })
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T, opts ...gocmp.Option) {
	t.Helper()
	if diff := gocmp.Diff(want, got, opts...); diff != "" {
		t.Fatalf("(-want +got):\n%.3000s", diff)
	}
}

// equalFailures allows for Beam's coder, which does not keep nil bytes apart from empty ones.
func equalFailures(t *testing.T, got, want []weir.Failure) {
	t.Helper()
	equal(t, got, want, gocmp.Comparer(bytes.Equal))
}

// env is a broker, and a runner for pipelines that use it.
type env struct {
	*testing.T
	runner  string
	cluster kafkaio.Cluster
	client  *kgo.Client
}

// onWeir uses Apache Kafka if WEIR_TEST_KAFKA names it.
func onWeir(t *testing.T) env {
	address := os.Getenv("WEIR_TEST_KAFKA")
	if address == "" {
		fake, err := kfake.NewCluster(kfake.NumBrokers(1))
		must(t, err)
		t.Cleanup(fake.Close)
		address = fake.ListenAddrs()[0]
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.ProducerBatchCompression(kgo.NoCompression()))
	must(t, err)
	t.Cleanup(client.Close)
	return env{t, "weir", kafkaio.Cluster{BootstrapServers: []string{address}}, client}
}

func onEachRunner(t *testing.T, test func(env)) {
	for _, name := range []string{"weir", "prism"} {
		t.Run(name, func(t *testing.T) {
			e := onWeir(t)
			e.runner = name
			test(e)
		})
	}
}

// topic creates a topic of one partition with these records.
func (e env) topic(maxBytes int, records ...*kgo.Record) string {
	e.Helper()
	name := "dlq-test-" + rand.Text()
	config := map[string]*string{"max.message.bytes": new(strconv.Itoa(maxBytes))}
	_, err := kadm.NewClient(e.client).CreateTopic(e.Context(), 1, 1, config, name)
	must(e.T, err)
	e.deleteLater(name)
	e.produce(name, records...)
	return name
}

func (e env) deleteLater(topics ...string) {
	e.Cleanup(func() { _, _ = kadm.NewClient(e.client).DeleteTopics(context.Background(), topics...) }) // some may never have been made
}

func (e env) produce(topic string, records ...*kgo.Record) {
	e.Helper()
	for _, r := range records {
		r.Topic = topic
		must(e.T, e.client.ProduceSync(e.Context(), r).FirstErr())
	}
}

// records returns the first n committed records of a topic.
func (e env) records(topic string, n int) (records []*kgo.Record) {
	e.Helper()
	consumer, err := kgo.NewClient(kgo.SeedBrokers(e.cluster.BootstrapServers...), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	must(e.T, err)
	defer consumer.Close()
	for len(records) < n {
		fetches := consumer.PollFetches(e.Context())
		must(e.T, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records[:n]
}

func (e env) options() runner.Options {
	id := "dlq-test-" + rand.Text()
	e.deleteLater(id+"-shuffle", id+"-state")
	return runner.Options{BootstrapServers: e.cluster.BootstrapServers, ApplicationID: id, Parallelism: 1, StateDir: e.TempDir()}
}

func (e env) try(build func(beam.Scope)) (beam.PipelineResult, error) {
	p, s := beam.NewPipelineWithRoot()
	build(s)
	if e.runner == "weir" {
		return runner.Run(e.Context(), p, e.options())
	}
	return beam.Run(e.Context(), e.runner, p)
}

// collected is where the workers, which are in this process, put a run's failures.
var collected struct {
	sync.Mutex
	failures []weir.Failure
}

func init() { register.Function1x0(collect) }

func collect(f weir.Failure) {
	collected.Lock()
	defer collected.Unlock()
	collected.failures = append(collected.failures, f)
}

// run returns the failures that build gives, sorted by step and then origin.
func (e env) run(build func(beam.Scope) beam.PCollection) []weir.Failure {
	e.Helper()
	collected.failures = nil
	_, err := e.try(func(s beam.Scope) { beam.ParDo0(s, collect, build(s)) })
	must(e.T, err)
	return slices.SortedFunc(slices.Values(collected.failures), func(a, b weir.Failure) int {
		return cmp.Or(cmp.Compare(a.PipelineStep, b.PipelineStep), bytes.Compare(a.OriginElementBytes, b.OriginElementBytes), cmp.Compare(a.InputElement, b.InputElement))
	})
}

func (e env) read(topic string) []weir.Failure {
	e.Helper()
	return e.run(func(s beam.Scope) beam.PCollection { return dlq.Read(s, e.cluster, topic, kafkaio.StopAtEnd()) })
}

func (e env) readFiles(glob string) []weir.Failure {
	e.Helper()
	return e.run(func(s beam.Scope) beam.PCollection { return dlq.ReadFiles(s, glob) })
}

func (e env) chain(s beam.Scope, topic string, opts ...kafkaio.ReadOption) weir.Composer[kafkaio.Record] {
	return weir.Of[kafkaio.Record](s, kafkaio.Read(s, e.cluster, topic, opts...)).WithOrigin(dlq.KafkaOrigin)
}

// refuseAll dead-letters every record of source, and returns the failures.
func (e env) refuseAll(source, dead string) []weir.Failure {
	e.Helper()
	return e.run(func(s beam.Scope) beam.PCollection {
		failures := weir.Apply(e.chain(s, source, kafkaio.StopAtEnd()), "Refuse", refuse).Result().Failures
		dlq.Write(s, e.cluster, dead, failures)
		return failures
	})
}

func lastHeader(r *kgo.Record, name string) string {
	for _, h := range slices.Backward(r.Headers) {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return "<absent>"
}

// runWithoutEnd runs a pipeline on Weir until the test ends.
func (e env) runWithoutEnd(build func(beam.Scope)) {
	p, s := beam.NewPipelineWithRoot()
	build(s)
	options := e.options()
	var running sync.WaitGroup
	running.Go(func() {
		if _, err := runner.Run(e.Context(), p, options); err != nil {
			panic(err) // the test would wait for ever
		}
	})
	e.Cleanup(running.Wait)
}
