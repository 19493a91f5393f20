package kafkaio_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/weirstream/weir/kafkaio"
)

// minutes writes records whose values are their event times, for byValue.
func (tp *topic) minutes(partition int32, minutes ...int64) {
	for _, minute := range minutes {
		tp.produce(rec(partition, 0, strconv.FormatInt(minute, 10)))
	}
}

// distant is a minute of the year 2160.
const distant = 100_000_000

func TestStrayTimesMakeNoOtherRecordLateOnAnotherRunner(t *testing.T) {
	tp, out := newTopic(t, 3), new(sink)
	tp.minutes(0, 1, distant, 2)
	tp.minutes(1, distant, distant+5)
	stream(tp, out.byMinute, byValue, kafkaio.IdleTimeout(time.Millisecond))
	awaitValues(t, out, "1")
	tp.minutes(1, 2, 3)
	awaitValues(t, out, "1 2+2")
}

func TestAStreamWhollyInTheFutureClosesWindowsOnAnotherRunner(t *testing.T) {
	tp, out := newTopic(t, 2), new(sink)
	tp.minutes(0, distant, distant+1)
	stream(tp, out.byMinute, byValue, kafkaio.IdleTimeout(time.Millisecond))
	awaitValues(t, out, "100000000")
}

func TestStrayTimesAreDeliveredAndCountedOnAnotherRunner(t *testing.T) {
	tp, out := newTopic(t, 1), new(sink)
	tp.minutes(0, 1, 2, 500, distant, 3)
	p, s := beam.NewPipelineWithRoot()
	out.collect(s, kafkaio.Read(s, plain(), tp.name, byValue, kafkaio.MaxJump(time.Hour), kafkaio.StopAtEnd()))
	var strays int64
	for _, c := range must(prism.Execute(context.WithoutCancel(t.Context()), p)).Metrics().AllMetrics().Counters() {
		if c.Namespace() == "kafkaio" && c.Name() == "stray_times" {
			strays += c.Result()
		}
	}
	wantValues(t, out, "1 100000000 2 3 500")
	if strays != 2 {
		t.Errorf("%d strays were counted, want 2", strays)
	}
}
