package weirtest_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

func copyingTopics(topics ...string) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		kafkaio.Write(s, cluster, "out", kafkaio.ReadTopics(s, cluster, topics))
	}
}

func copyingPattern(pattern string, opts ...kafkaio.ReadOption) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		dlq.Write(s, cluster, "dlq", dlq.EndInTopic(s, cluster, "out", weir.Of[kafkaio.Record](s, kafkaio.ReadPattern(s, cluster, pattern, opts...))))
	}
}

// refusalOf returns how the building or the planning of a pipeline fails.
func refusalOf(t *testing.T, pipeline weirtest.Pipeline) (text string) {
	return fatalOf(t, func(t testing.TB) {
		weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
			defer func() {
				if cause := recover(); cause != nil {
					t.Fatalf("%v", cause)
				}
			}()
			pipeline(s, cluster)
		})
	})
}

func TestAPatternReadsATopicFromItsFirstRecordOn(t *testing.T) {
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		numbers := beam.WindowInto(s, window.NewFixedWindows(time.Minute), beam.ParDo(s, keyed, kafkaio.ReadPattern(s, cluster, `sales\..*`)))
		kafkaio.Write(s, cluster, "out", beam.ParDo(s, total, stats.SumPerKey(s, numbers)))
	}, weirtest.Slots(4), weirtest.Partitions(1))
	d.Start()
	d.PutRecords("sales.eu", record("a", "1", morning))
	d.PutRecords("sales.us", record("a", "2", morning))
	d.PutRecords("sales.eu", record("a", "4", morning.Add(time.Hour)))
	expect(t, d.Read("out"))
	d.PutRecords("sales.us", record("a", "8", morning.Add(time.Hour)))
	expect(t, d.Read("out"), "a=3")

	got := fatalOf(t, func(t testing.TB) { weirtest.NewDriver(t, copyingPattern(`in\d`)).Put("in10", "", "") })
	if !strings.Contains(got, "does not read topic \"in10\"; it reads [] and those that match `in\\d`") {
		t.Errorf("the test failed with %q", got)
	}
}

func TestADeployChangesAReadsTopicsAndKeepsTheirPositions(t *testing.T) {
	d := weirtest.NewDriver(t, copying())
	d.Put("in", "a", "1")
	expect(t, d.Read("out"), "a=1")

	d.RestartWith(copyingTopics("in", "second"))
	if err := d.Err(); err == nil || !strings.Contains(err.Error(), "'kafkaio.Read(in)/kafkaio.endlessReadFn=kafkaio.ReadTopics/kafkaio.endlessTopicsFn'") {
		t.Fatalf("without an order, the deploy fails with %v", err)
	}
	d.RestartWith(copyingTopics("in", "second"), weirtest.RenameState("kafkaio.Read(in)/kafkaio.endlessReadFn", "kafkaio.ReadTopics/kafkaio.endlessTopicsFn"))
	d.Put("in", "a", "2")
	d.Put("second", "b", "1")
	expect(t, d.Read("out"), "a=2", "b=1")

	d.RestartWith(copyingTopics("second"))
	d.Put("second", "b", "2")
	expect(t, d.Read("out"), "b=2")

	d.RestartWith(copyingPattern("in|second"))
	d.Put("in", "a", "3")
	expect(t, d.Read("out"), "a=3")
}

func TestAMistakenSetOfTopicsIsRefused(t *testing.T) {
	for want, pipeline := range map[string]weirtest.Pipeline{
		"given no topic":                              copyingTopics(),
		`"a b" is not valid: a topic's name`:          copyingTopics("a b"),
		"the pattern is empty":                        copyingPattern(""),
		"missing argument to repetition":              copyingPattern("*"),
		"unexpected )":                                copyingPattern("a)|(b"),
		"Except(`(`)":                                 copyingPattern("a", kafkaio.Except("(")),
		"only for ReadPattern":                        copying(kafkaio.Except("a")),
		"kafkaio.Except(`dlq|dlq-replay-ledger|out`)": copyingPattern(".*"),
		"Put it in a scope of its own":                both(copyingTopics("a"), copyingTopics("b")),
	} {
		if got := refusalOf(t, pipeline); !strings.Contains(got, want) {
			t.Errorf("it is refused with %q, want %q", got, want)
		}
	}
	d := weirtest.NewDriver(t, copyingPattern(".*", kafkaio.Except("dlq.*"), kafkaio.Except("out")))
	d.Put("any", "a", "1")
	expect(t, d.Read("out"), "a=1")
}

// addressed sends a record to the topic in its key, and the partition in its value.
var addressed = weir.MapFn(func(r kafkaio.Record) (kafkaio.Record, error) {
	partition, err := strconv.Atoi(string(r.Value))
	return kafkaio.Record{Topic: string(r.Key), Partition: int32(partition), Key: r.Key, Value: r.Value}, err
})

func TestARecordWithAWrongTopicOrPartitionIsADeadLetter(t *testing.T) {
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		records := weir.Apply(chain(s, cluster), "Address", addressed)
		dlq.Write(s, cluster, "dlq", dlq.EndInTopics(s, cluster, []string{"us", "eu"}, records, kafkaio.ToPartition()))
	}, weirtest.Partitions(5, "eu"), weirtest.Partitions(2))
	for _, to := range []string{"eu 4", "us 1", "us 4", "eu -1", "asia 0", " 0", "eu 0"} {
		topic, partition, _ := strings.Cut(to, " ")
		d.Put("in", topic, partition)
	}
	var got []string
	for _, r := range append(d.Read("eu"), d.Read("us")...) {
		got = append(got, fmt.Sprint(r.Topic, " ", r.Partition))
	}
	for _, f := range d.DeadLetters("dlq") {
		got = append(got, f.ExceptionType+": "+f.ExceptionMessage)
	}
	if want := []string{
		"eu 4", "eu 0", "us 1",
		`*dlq.partitionError: a record's Partition is 4, and topic "us" has the partitions 0 to 1`,
		`*dlq.partitionError: a record's Partition is -1, and topic "eu" has the partitions 0 to 4`,
		`*dlq.topicError: a record's Topic is "asia", which is not among those of its write: eu, us`,
		`*dlq.topicError: a record's Topic is "", which is not among those of its write: eu, us`,
	}; !slices.Equal(got, want) {
		t.Errorf("got %q,\nwant %q", got, want)
	}
}
