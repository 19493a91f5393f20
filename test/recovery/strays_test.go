package recovery

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// countByMinute counts the records of a new topic, whose values are their times, in windows of a minute.
func countByMinute(j *harness.Job, partitions int) (in, out harness.Topic) {
	in, out = j.CreateTopic("in", partitions), j.CreateTopic("out", 1)
	records := kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.EventTime(steps.RecordTime), kafkaio.IdleTimeout(100*time.Millisecond))
	counts := beam.CombinePerKey(j.S, steps.Add, steps.Fixed(j.S, time.Minute, beam.ParDo(j.S, steps.CountOne, records)))
	kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, steps.SumRecord, counts))
	return in, out
}

func march(year, day int) time.Time { return time.Date(year, time.March, day, 0, 0, 0, 0, time.UTC) }

func unix(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }

func minuteWith(count int, start time.Time) string {
	return fmt.Sprintf("%d before %s", count, steps.Seconds(beam.EventTime(start.Add(time.Minute).UnixMilli())))
}

func TestOneTimeInTheFutureMakesNoOtherRecordLate(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		in, out := countByMinute(j, 4)
		in.WriteText(0, unix(march(2024, 1)), unix(march(2204, 1)), unix(march(2024, 2)))
		in.WriteText(3, unix(time.Now().Add(55*time.Minute)))
		stop := j.Stream()
		// This window closes only once the other partitions are idle, and have been moved up.
		out.AwaitText(minuteWith(1, march(2024, 1)))
		j.AwaitNoLag(in)
		stop()

		in.WriteText(3, append(slices.Repeat([]string{unix(march(2024, 3))}, 1000), unix(march(2024, 4)))...)
		stop = j.Stream()
		out.AwaitText(minuteWith(1, march(2024, 1)), minuteWith(1, march(2024, 2)), minuteWith(1000, march(2024, 3)))
		if got := harness.Counters(stop(), "weir.runner"); got["dropped_late"] != 0 || got["stray_times"] != 2 {
			t.Errorf("got %v, want 2 stray times and nothing late", got)
		}
		for _, line := range []string{"partition=0 offset=1 event_time=2204-03-01T", "partition=3 offset=0 event_time="} {
			if !strings.Contains(j.Log.String(), "topic="+in.Name+" "+line) {
				t.Errorf("the log lacks %q", line)
			}
		}
	})
}

func TestTwoRecordsInTheFutureCloseAWindow(t *testing.T) {
	j := harness.NewJob(t, 4)
	in, out := countByMinute(j, 2)
	in.WriteText(1, unix(march(2204, 1)), unix(march(2204, 2)))
	defer j.Stream()()
	out.AwaitText(minuteWith(1, march(2204, 1)))
}
