package recovery

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(emitNoise{}, keyNoise, countNoise) }

// noise gives the same bytes for the same seed, and no codec makes them shorter.
func noise(seed, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(b) // It never fails.
	return b
}

// emitNoise calls its hook, and then emits a record of each size, in one call.
type emitNoise struct {
	Sizes []int
	Hook  steps.Hook
}

func (f *emitNoise) ProcessElement(ctx context.Context, _ []byte, emit func(kafkaio.Record)) {
	f.Hook.Call(ctx, nil)
	for i, size := range f.Sizes {
		emit(kafkaio.Record{Value: noise(i, size)})
	}
}

func sizesOf(count, size int) (sizes []int) {
	for i := range count {
		sizes = append(sizes, size-i%16)
	}
	return sizes
}

// eachWrite runs a test with the runner's own sink, and with the DoFn that other runners use too.
func eachWrite(t *testing.T, test func(t *testing.T, j *harness.Job, opts ...kafkaio.WriteOption)) {
	t.Run("exactly once", func(t *testing.T) { test(t, harness.NewJob(t, 1)) })
	t.Run("at least once", func(t *testing.T) { test(t, harness.NewJob(t, 1), kafkaio.AtLeastOnce()) })
}

// requireNoise runs a job that writes records of these sizes, and requires each once and in order.
func requireNoise(j *harness.Job, out harness.Topic, step *emitNoise, opts ...kafkaio.WriteOption) {
	j.T.Helper()
	kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, step, beam.Impulse(j.S)), opts...)
	j.Run()
	out.WriteText(0, "end")
	got := out.Await(len(step.Sizes) + 1)
	for i, size := range step.Sizes {
		if !bytes.Equal(got[i].Value, noise(i, size)) {
			j.T.Fatalf("record %d of the topic is another", i)
		}
	}
	if string(got[len(step.Sizes)].Value) != "end" {
		j.T.Error("the topic has more records than were written")
	}
}

func TestATopicWithATinyLimitTakesRecordsThatFitOneByOne(t *testing.T) {
	eachWrite(t, func(_ *testing.T, j *harness.Job, opts ...kafkaio.WriteOption) {
		requireNoise(j, j.CreateTopic("out", 1, "max.message.bytes", "200"), &emitNoise{Sizes: sizesOf(100, 60)}, opts...)
	})
}

// lowerLimit returns a hook after whose first call the limit that the job has found is wrong, as an unknown one may be.
func lowerLimit(j *harness.Job, topic string, limit int) steps.Hook {
	lower := sync.OnceFunc(func() {
		change := []kadm.AlterConfig{{Name: "max.message.bytes", Value: new(strconv.Itoa(limit))}}
		if _, err := j.Broker.Admin.AlterTopicConfigs(j.T.Context(), change, topic); err != nil {
			j.T.Error(err)
		}
		harness.Eventually(j.T, "the lower limit", func() bool {
			described, _ := conn.DescribeTopic(j.T.Context(), j.Broker.Client, topic)
			return described.MaxMessageBytes == limit
		})
	})
	return j.Hook(func(context.Context, any) { lower() })
}

func TestARefusedBatchIsMadeSmaller(t *testing.T) {
	eachWrite(t, func(t *testing.T, j *harness.Job, opts ...kafkaio.WriteOption) {
		out, sizes := j.CreateTopic("out", 1), sizesOf(600, 1000)
		sizes[300] = 19_000 // It is larger than the batches become.
		requireNoise(j, out, &emitNoise{Sizes: sizes, Hook: lowerLimit(j, out.Name, 20_000)}, opts...)
		if log := j.Log.String(); opts == nil && (!strings.Contains(log, "refused a batch as too large") || strings.Contains(log, "going back")) {
			t.Error("the runner should write the transaction again, and not do the work again")
		}
	})
}

func TestARecordOverAnUnknownLimitStopsTheJobWithItsStep(t *testing.T) {
	eachWrite(t, func(_ *testing.T, j *harness.Job, opts ...kafkaio.WriteOption) {
		out := j.CreateTopic("out", 1)
		step := &emitNoise{Sizes: []int{100, 100, 30_000, 100}, Hook: lowerLimit(j, out.Name, 20_000)}
		kafkaio.Write(j.S.Scope("Pay"), j.Cluster(), out.Name, beam.ParDo(j.S, step, beam.Impulse(j.S)), opts...)
		j.Fails("Pay/kafkaio.Write", "a record of 30112 bytes", "max.message.bytes of 20000", "raise that")
	})
}

// keyNoise gives each record a key of its own, so that each is a change of state.
func keyNoise(r kafkaio.Record) ([]byte, []byte) { return r.Value[:8], r.Value }

func countNoise(_ []byte, values func(*[]byte) bool) (size int) {
	for value := []byte(nil); values(&value); {
		size += len(value)
	}
	return size
}

func createSmallInternalTopics(j *harness.Job, limit string) {
	small := []string{"max.message.bytes", limit, "compression.type", "lz4"}
	j.CreateTopic("shuffle", j.Opts.Parallelism, append(small, "cleanup.policy", "delete", "retention.ms", "-1", "retention.bytes", "-1")...)
	j.CreateTopic("state", j.Opts.Parallelism, append(small, "cleanup.policy", "compact", "delete.retention.ms", "86400000")...)
}

func TestInternalTopicsWithASmallLimitTakeSmallElements(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		createSmallInternalTopics(j, "20000")
		in := j.CreateTopic("in", 1)
		var records []*kgo.Record
		for i := range 1000 {
			records = append(records, &kgo.Record{Value: noise(i, 1000)})
		}
		in.Write(records...)
		// The groups of a stream stay in the state.
		pairs := steps.Fixed(j.S, time.Hour, beam.ParDo(j.S, keyNoise, kafkaio.Read(j.S, j.Cluster(), in.Name)))
		beam.ParDo(j.S, countNoise, beam.GroupByKey(j.S, pairs))
		stop, stored := j.Stream(), 0
		j.Broker.AwaitCommitted(j.StateTopic(), func(r *kgo.Record) bool {
			stored += len(r.Value) / 1000
			return stored >= len(records)
		})
		stop()
	})
}

func TestAnElementOverTheLimitOfAnInternalTopicIsAClearStop(t *testing.T) {
	j := harness.NewJob(t, 1)
	createSmallInternalTopics(j, "20000")
	beam.ParDo(j.S, steps.RecordValue, beam.Reshuffle(j.S, beam.ParDo(j.S, &emitNoise{Sizes: []int{100, 30_000}}, beam.Impulse(j.S))))
	j.Fails(j.ShuffleTopic(), "internal topic", "2 MiB", "max.message.bytes of 20000")
}
