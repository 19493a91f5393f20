package recovery

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

var (
	decodeRow = weir.MapFn(func(r kafkaio.Record) (string, error) { return string(r.Value), nil })
	// withRow answers the value k with "k=row", or with "k=" if there is no row.
	withRow = weir.LeftLookupFn(func(r kafkaio.Record) string { return string(r.Value) },
		func(r kafkaio.Record, row string, _ bool) (kafkaio.Record, error) {
			return kafkaio.Record{Value: fmt.Appendf(nil, "%s=%s", r.Value, row)}, nil
		})
)

// lookups is a job that looks the values of one topic up in another.
type lookups struct {
	*harness.Job
	table, keys, answers harness.Topic
}

const tablePartitions = 2

func newLookups(j *harness.Job, tableSettings ...string) lookups {
	return lookups{j, j.CreateTopic("table", tablePartitions, tableSettings...), j.CreateTopic("keys", 1), j.CreateTopic("answers", 1)}
}

func (l lookups) build(opts ...kafkaio.ReadOption) {
	table := kafkaio.Table(l.S, l.Cluster(), l.table.Name, decodeRow, opts...)
	keys := weir.Of[kafkaio.Record](l.S, kafkaio.Read(l.S, l.Cluster(), l.keys.Name, opts...))
	kafkaio.Write(l.S, l.Cluster(), l.answers.Name, weir.Apply(keys, "Look", withRow(table)).Result().Output)
}

// tableRow is a tombstone if the value is empty.
func tableRow(key int, value string) *kgo.Record {
	r := &kgo.Record{Partition: int32(key % tablePartitions), Key: []byte(strconv.Itoa(key))}
	if value != "" {
		r.Value = []byte(value)
	}
	return r
}

// tableRows gives the keys from first up to end one value.
func tableRows(first, end int, value string) (rows []*kgo.Record) {
	for key := first; key < end; key++ {
		rows = append(rows, tableRow(key, value))
	}
	return rows
}

// eachTableRead runs a test with fewer slots than the table has partitions and with more, to the topics' ends and as a stream.
// run requires the answers.
func eachTableRead(t *testing.T, test func(j *harness.Job, run func(l lookups, answers ...string))) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		t.Run("to the end", func(t *testing.T) {
			test(harness.NewJob(t, j.Opts.Parallelism), func(l lookups, answers ...string) {
				l.build(kafkaio.StopAtEnd())
				l.Run()
				l.answers.AwaitText(answers...)
			})
		})
		test(j, func(l lookups, answers ...string) {
			l.build()
			defer l.Stream()()
			l.answers.AwaitText(answers...)
		})
	})
}

func TestAnEmptyTableIsLoaded(t *testing.T) {
	eachTableRead(t, func(j *harness.Job, run func(lookups, ...string)) {
		l := newLookups(j)
		l.keys.WriteText(0, "1", "2")
		run(l, "1=", "2=")
	})
}

func TestEveryStartLoadsWhatTheTableHasGainedWhileNoCopyRan(t *testing.T) {
	const rows = 20_000
	l := newLookups(harness.NewJob(t, 4))
	l.build()
	var answers []string
	for _, version := range []string{"first", "second", ""} {
		l.table.Write(tableRows(0, rows, version)...)
		for key := rows - 8; key < rows; key++ {
			l.keys.WriteText(0, strconv.Itoa(key))
			answers = append(answers, fmt.Sprintf("%d=%s", key, version))
		}
		stop := l.Stream()
		l.answers.AwaitText(answers...)
		stop()
	}
}

func TestACopyThatJoinsDuringTheLoadWaitsForAllOfIt(t *testing.T) {
	const rows = 60_000
	l := newLookups(harness.NewJob(t, 4))
	l.table.Write(tableRows(0, rows, "row")...)
	var answers []string
	for key := rows - 8; key < rows; key++ {
		l.keys.WriteText(0, strconv.Itoa(key))
		answers = append(answers, fmt.Sprintf("%d=row", key))
	}
	l.build()
	stopFirst := l.Stream()
	harness.Eventually(t, "the first rows to be read", func() bool {
		at, _ := l.GroupOffsets().Lookup(l.table.Name, 0)
		return at.At > 0
	})
	defer l.Stream()()
	l.answers.AwaitText(answers...)

	// The slots that move now have nothing to load, and must go on all the same.
	stopFirst()
	l.keys.WriteText(0, "0")
	l.answers.AwaitText(append(answers, "0=row")...)
}
