package recovery

import (
	"context"
	"crypto/rand"
	"math"
	"runtime"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(emitRecord) }

func emitRecord(r kafkaio.Record, emit func(kafkaio.Record)) { emit(r) }

// liveHeap collects several times. That empties the pools, and what other goroutines allocate meanwhile counts for one collection only.
func liveHeap() int64 {
	least := int64(math.MaxInt64)
	for range 3 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		least = min(least, int64(stats.HeapAlloc))
	}
	return least
}

func TestLargeRecordsAndTightlyPackedInputStayWithinTheMemoryBudget(t *testing.T) {
	const slots, budget = 8, 256 << 20
	for name, c := range map[string]struct{ count, size int }{"large": {16, 6_000_000}, "packed": {2400, 100_000}} {
		t.Run(name, func(t *testing.T) {
			j := harness.NewJobOnDisk(t, slots)
			j.Opts.MemoryBudget = budget
			in := j.CreateTopic("in", slots, "max.message.bytes", "8000000")
			value, batch := make([]byte, c.size), max(1<<20, c.size+1000)
			if name == "large" && j.Broker.Fake == nil { // The embedded broker would keep its answers in this heap.
				rand.Read(value)
			}
			producer, err := kgo.NewClient(kgo.SeedBrokers(j.Broker.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner()),
				kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(int32(batch)))
			if err != nil {
				t.Fatal(err)
			}
			records := make([]*kgo.Record, c.count)
			for i := range records {
				records[i] = &kgo.Record{Topic: in.Name, Partition: int32(i % slots), Value: value}
			}
			err = producer.ProduceSync(t.Context(), records...).FirstErr()
			producer.Close()
			if err != nil {
				t.Fatal(err)
			}

			var mu sync.Mutex
			var calls int
			var most int64
			passed := map[[2]int64]bool{}
			weigh := func(_ context.Context, element any) {
				mu.Lock()
				defer mu.Unlock()
				if r := element.(kafkaio.Record); len(r.Value) == c.size {
					passed[[2]int64{int64(r.Partition), r.Offset}] = true
				}
				if calls++; calls%(c.count/8) == 0 {
					most = max(most, liveHeap())
				}
			}
			read := beam.ParDo(j.S, emitRecord, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StopAtEnd()))
			if name == "large" {
				read = beam.ParDo(j.S, emitRecord, beam.Reshuffle(j.S, read))
			}
			j.Tap(read, weigh)
			before := liveHeap()
			j.Run()
			t.Logf("the live heap grew by %d MiB", (most-before)>>20)
			if len(passed) != c.count || most-before > budget/2 {
				t.Errorf("%d of %d records passed, and the live heap should have grown by at most %d MiB", len(passed), c.count, budget/2>>20)
			}
		})
	}
}
