package model

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

// The composer's steps with state are tested under the driver, on topics of notes.

// note is a record's key and value.
type note struct{ Key, Text string }

func noteKey(n note) string { return n.Key }

// stamped writes each element with its event time in seconds.
type stamped[T any] struct{}

func (*stamped[T]) Process(ctx context.Context, value T, emit func(kafkaio.Record)) error {
	emit(kafkaio.Record{Value: fmt.Appendf(nil, "%v@%d", value, weir.EventTime(ctx).Milliseconds()/1000)})
	return nil
}

var (
	toNote     = weir.MapFn(func(r kafkaio.Record) (note, error) { return note{string(r.Key), string(r.Value)}, nil })
	stampNote  = weir.StructFn[*stamped[note]]()(&stamped[note]{})
	stampText  = weir.StructFn[*stamped[string]]()(&stamped[string]{})
	noteNumber = weir.MapFn(func(r kafkaio.Record) (int, error) { return strconv.Atoi(string(r.Value)) })
)

// flow builds a pipeline of notes.
type flow struct {
	beam.Scope
	cluster kafkaio.Cluster
}

// read holds the watermark back, so that only the test moves it.
func (f flow) read(topic string, options ...kafkaio.ReadOption) weir.Composer[note] {
	records := kafkaio.Read(f.Scope, f.cluster, topic, append(options, kafkaio.OutOfOrder(1000*time.Hour))...)
	return weir.Apply(weir.Of[kafkaio.Record](f.Scope, records).WithOrigin(dlq.KafkaOrigin), "Read "+topic, toNote)
}

// writing returns the pipeline that writes a chain to the topic "out", and all failures to "dlq".
func writing[T any](stamp weir.Step[T, kafkaio.Record], build func(flow) weir.Composer[T]) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		c := build(flow{s, cluster})
		dlq.EndInTopic(s, cluster, "out", weir.Apply(c, "Stamp", stamp))
		dlq.Write(s, cluster, "dlq", weir.Failures(c))
	}
}

type driven struct {
	*weirtest.Driver
	t *testing.T
}

func drive(t *testing.T, pipeline weirtest.Pipeline, options ...weirtest.Option) driven {
	return driven{weirtest.NewDriver(t, pipeline, options...), t}
}

func (d driven) put(topic string, second int64, key, value string) {
	d.t.Helper()
	d.PutRecords(topic, kafkaio.Record{Key: []byte(key), Value: []byte(value), Timestamp: time.Unix(second, 0)})
}

func (d driven) reach(second int64) {
	d.t.Helper()
	d.AdvanceWatermark(time.Unix(second, 0))
}

// want takes what is new, in any order: outputs, and failures as "step type origin".
func (d driven) want(want ...string) {
	d.t.Helper()
	var got []string
	for _, r := range d.Read("out") {
		got = append(got, string(r.Value))
	}
	for _, f := range d.DeadLetters("dlq") {
		got = append(got, fmt.Sprint(f.PipelineStep, " ", f.ExceptionType, " ", f.OriginElement))
	}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(func(a, b string) bool { return a < b })); diff != "" {
		d.t.Errorf("-want +got:\n%s", diff)
	}
}
