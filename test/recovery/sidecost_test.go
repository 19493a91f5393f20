package recovery

import (
	"context"
	"strconv"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(valueAsText, countSideValues) }

func valueAsText(r kafkaio.Record) string { return string(r.Value) }

func countSideValues(_ kafkaio.Record, side func(*string) bool) (count int) {
	for v := ""; side(&v); {
		count++
	}
	return count
}

// growSideInput streams records into a side input that fires for each, until a step has seen them all.
// It returns how many records the job has written to its inboxes.
func growSideInput(t *testing.T, n int) (shuffled int64) {
	j := harness.NewJob(t, 4)
	rates, orders := j.CreateTopic("rates", 1), j.CreateTopic("orders", 1)
	var records []*kgo.Record
	for i := range n {
		records = append(records, &kgo.Record{Value: []byte("rate " + strconv.Itoa(i))})
	}
	rates.Write(records...)
	side := beam.ParDo(j.S, valueAsText, kafkaio.Read(j.S, j.Cluster(), rates.Name))
	side = steps.Globally(j.S, side, trigger.Repeat(trigger.AfterCount(1)), beam.PanesAccumulate())
	counts := make(chan int, 1)
	j.Tap(beam.ParDo(j.S, countSideValues, kafkaio.Read(j.S, j.Cluster(), orders.Name), steps.Side(side)), func(_ context.Context, v any) {
		select {
		case counts <- v.(int):
		default:
		}
	})
	stop := j.Stream()
	orders.WriteText(0, "order")
	harness.Eventually(t, "the whole side input", func() bool {
		select {
		case count := <-counts:
			orders.WriteText(0, "order")
			return count == n
		default:
			return false
		}
	})
	stop()
	ends, err := j.Broker.Admin.ListEndOffsets(t.Context(), j.ShuffleTopic())
	if err != nil {
		t.Fatal(err)
	}
	for _, end := range ends[j.ShuffleTopic()] {
		shuffled += end.Offset
	}
	return shuffled
}

func TestASideInputThatFiresForEveryElementIsNotSentForEach(t *testing.T) {
	// An inbox record has at most three times 256 KiB, and all the panes would be 5 GB for the four slots.
	if records := growSideInput(t, 16_000); records > 3000 {
		t.Errorf("the inboxes got %d records", records)
	}
}
