package weirtest_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

func TestReadReturnsOnlyWhatIsNew(t *testing.T) {
	d := weirtest.NewDriver(t, copying())
	d.Put("in", "a", "1")
	expect(t, d.Read("out"), "a=1")
	expect(t, d.Read("out"))
	d.Put("in", "b", "2")
	expect(t, d.Read("out"), "b=2")
}

func TestRecordsKeepTheirNullsHeadersAndTimestamps(t *testing.T) {
	d := weirtest.NewDriver(t, copying(), weirtest.Partitions(1))
	headers := []kafkaio.Header{{Key: "h"}, {Key: "h", Value: []byte{}}}
	key := []byte("a")
	d.PutRecords("in", kafkaio.Record{Key: key, Timestamp: morning, Headers: headers})
	key[0] = 'b'
	d.Put("in", "", "")

	want := []kafkaio.Record{
		{Topic: "out", Key: []byte("a"), Timestamp: morning, Headers: headers},
		{Topic: "out", Offset: 1, Value: []byte{}, Timestamp: d.Now()},
	}
	if diff := cmp.Diff(want, d.Read("out")); diff != "" {
		t.Errorf("records (-want +got):\n%s", diff)
	}
}

func init() {
	beam.RegisterFunction(showPartition)
	beam.RegisterFunction(countDown)
	beam.RegisterFunction(withSuffix)
}

func showPartition(r kafkaio.Record) kafkaio.Record {
	r.Value = fmt.Append(nil, r.Partition)
	return r
}

func TestRecordsArePartitionedAsByTheJavaClient(t *testing.T) {
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		kafkaio.Write(s, cluster, "out", beam.ParDo(s, showPartition, kafkaio.Read(s, cluster, "in")))
	}, weirtest.Partitions(10, "in"), weirtest.Partitions(7))
	d.Put("in", "foobar", "") // Its murmur2, less the sign bit, is 1357151166.
	d.Put("in", "", "")
	d.Put("in", "", "")
	d.PutInPartition("in", 9, kafkaio.Record{Key: []byte("foobar")}, kafkaio.Record{})

	out := d.Read("out")
	expect(t, out, "foobar=6", "=0", "=1", "foobar=9", "=9")
	var partitions []int32
	for _, r := range out {
		partitions = append(partitions, r.Partition)
	}
	if want := []int32{1357151166 % 7, 0, 1, 1357151166 % 7, 9 % 7}; !slices.Equal(partitions, want) {
		t.Errorf("written to the partitions %v, want %v", partitions, want)
	}
}

func TestRecordsAreProcessedInTheOrderOfPuttingByParallelDrivers(t *testing.T) {
	for slots := 1; slots <= 5; slots++ {
		for _, started := range []bool{false, true} {
			t.Run(fmt.Sprintf("slots=%d,started=%t", slots, started), func(t *testing.T) {
				t.Parallel()
				d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
					all := beam.Flatten(s, kafkaio.Read(s, cluster, "0"), kafkaio.Read(s, cluster, "1"))
					kafkaio.Write(s, cluster, "out", beam.Reshuffle(s, all))
				}, weirtest.Slots(slots))
				if started {
					d.Start()
				}
				var want []string
				for i := range 50 {
					d.Put(strconv.Itoa(i/3%2), strconv.Itoa(i), "x")
					want = append(want, fmt.Sprintf("%d=x", i))
				}
				expect(t, d.Read("out"), want...)
			})
		}
	}
}

func countDown(r kafkaio.Record, emit func(kafkaio.Record)) {
	if n, _ := strconv.Atoi(string(r.Value)); n > 0 {
		emit(record(string(r.Key), strconv.Itoa(n-1), time.Time{}))
	}
}

func TestThePipelineReadsWhatItWrites(t *testing.T) {
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		kafkaio.Write(s, cluster, "loop", beam.ParDo(s, countDown, kafkaio.Read(s, cluster, "loop")))
	})
	d.PutInPartition("loop", 0, record("a", "2", morning))
	d.PutInPartition("loop", 0, record("b", "2", morning))
	expect(t, d.Read("loop"), "a=1", "a=0", "b=1", "b=0")
}

func withSuffix(r kafkaio.Record, suffix string) kafkaio.Record {
	return record(string(r.Key), string(r.Value)+suffix, r.Timestamp)
}

func TestASideInputReachesEverySlot(t *testing.T) {
	d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
		suffix := beam.SideInput{Input: beam.Create(s, "!")}
		kafkaio.Write(s, cluster, "out", beam.ParDo(s, withSuffix, kafkaio.Read(s, cluster, "in"), suffix))
	})
	for _, value := range []string{"1", "2", "3"} {
		d.Put("in", "", value)
	}
	expect(t, d.Read("out"), "=1!", "=2!", "=3!")
}

func TestReadsStartAndStopByWhatWasPutBeforeTheStart(t *testing.T) {
	for name, c := range map[string]struct {
		option kafkaio.ReadOption
		want   []string
	}{
		"StopAtEnd":     {kafkaio.StopAtEnd(), []string{"k=old", "k=recent"}},
		"StartAtLatest": {kafkaio.StartAtLatest(), []string{"k=new"}},
		"StartAt":       {kafkaio.StartAt(morning.Add(time.Hour)), []string{"k=recent", "k=new"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := weirtest.NewDriver(t, copying(c.option))
			d.PutRecords("in", record("k", "old", morning), record("k", "recent", morning.Add(time.Hour)))
			d.Start()
			d.Put("in", "k", "new")
			expect(t, d.Read("out"), c.want...)
		})
	}
}
