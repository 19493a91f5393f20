package recovery

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(lateOrigin) }

var (
	atItsSeconds = kafkaio.EventTime(steps.RecordTime)
	countAsOne   = weir.AdaptFn[kafkaio.Record, weir.KV[string, int]](steps.CountOne)
)

func lateOrigin(f weir.Failure) (string, error) {
	origin, err := dlq.KafkaRecord(f)
	return fmt.Sprintf("%s %s", f.ExceptionType, origin.Value), err
}

func TestLateRecordsOfATopicAreDeadLettersAcrossARestart(t *testing.T) {
	const partitions = 4
	j := harness.NewJob(t, 3)
	in, out, dead, dir := j.CreateTopic("in", partitions), j.CreateTopic("out", 1), j.CreateTopic("dead", 1), t.TempDir()
	records := weir.Of[kafkaio.Record](j.S, kafkaio.Read(j.S, j.Cluster(), in.Name, atItsSeconds, kafkaio.OutOfOrder(0))).WithOrigin(dlq.KafkaOrigin)
	// The step behind the windows has its failures in them, and the others have theirs in the global window.
	res := weir.ResultKV(weir.Apply(records.WindowInto("Window", window.NewFixedWindows(10*time.Second)), "Count", countAsOne))
	kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, steps.SumRecord, beam.CombinePerKey(j.S, steps.Add, res.Output)))
	dlq.Write(j.S, j.Cluster(), dead.Name, res.Failures)
	dlq.WriteFiles(j.S, dir, res.Failures)
	toAll := func(seconds ...string) {
		for p := range partitions {
			in.WriteText(p, seconds...)
		}
	}

	stop := j.Stream()
	toAll("1", "2", "11")
	out.AwaitText("8 before 10")
	toAll("3", "12")
	dead.Await(partitions)
	stop()
	toAll("4", "13", "21")
	stop = j.Stream()
	out.AwaitText("8 before 10", "12 before 20")
	late := slices.Repeat([]string{"3", "4"}, partitions)
	dead.AwaitText(late...)
	j.RequireDrops(stop(), 0, 0)

	files := harness.NewJob(t, 1)
	for i, seconds := range late {
		late[i] = "weir.lateError " + seconds
	}
	files.ExpectAll(beam.ParDo(files.S, lateOrigin, dlq.ReadFiles(files.S, filepath.Join(dir, "*.jsonl"))), late)
	files.Run()
}
