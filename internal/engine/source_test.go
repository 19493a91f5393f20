package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// topic is the broker's side of a source: it answers probes, and brings records.
type topic struct {
	r       *rig
	out     *plan.Stream
	id      [16]byte
	extents []engine.Extent
}

// read adds a source of the topic "in", which has the given partitions.
func (r *rig) read(read spec.Read, extents ...engine.Extent) *topic {
	read.Topic, read.IdleTimeout = "in", time.Second
	return &topic{r: r, extents: extents, out: r.add("read", &plan.Source{Read: read}, plan.Encoding{Coder: text})}
}

func (k *topic) source() *engine.Source { return k.r.slot.Sources()[0] }

func (k *topic) startProbe() {
	k.r.t.Helper()
	if wanted, _ := k.source().StartProbe(k.r.now); !wanted {
		k.r.t.Fatalf("at %d the source wants no probe", k.r.now)
	}
}

func (k *topic) answer() ([]engine.Position, error) {
	open, err := k.source().Probed(engine.Probe{{Name: "in", ID: k.id, Partitions: k.extents}}, k.r.now)
	if err == nil {
		k.r.settle()
	}
	return open, err
}

// probeAt runs a probe at a time, and returns the partitions that it opens.
func (k *topic) probeAt(now window.Time) []engine.Position {
	k.r.t.Helper()
	k.r.now = now
	k.startProbe()
	open, err := k.answer()
	must(k.r.t, err)
	return open
}

func (k *topic) consume(partition int32, offset, timestamp int64) {
	k.r.t.Helper()
	k.extents[partition].End = max(k.extents[partition].End, offset+1)
	record := spec.Record{Topic: "in", Partition: partition, Offset: offset, Timestamp: timestamp, Value: fmt.Append(nil, offset)}
	must(k.r.t, k.source().Consume(&record, k.r.now))
	k.r.settle()
}

func TestASourcesWatermarkIsThatOfItsSlowestPartition(t *testing.T) {
	r := newRig(t)
	k := r.read(spec.Read{OutOfOrder: 10 * time.Millisecond}, engine.Extent{}, engine.Extent{})
	r.start()
	k.probeAt(0)
	for _, c := range []struct {
		partition         int32
		offset, timestamp int64
		want              window.Time
	}{
		{0, 0, 100, window.MinTime},
		{1, 0, 50, 40},
		{1, 1, 30, 40}, // It never goes back.
		{1, 2, spec.NoTimestamp, 40},
		{1, 3, 500, 90},
	} {
		k.consume(c.partition, c.offset, c.timestamp)
		r.wantWatermark(k.out, c.want)
	}

	r.start()
	r.wantWatermark(k.out, 90)
	if got, want := k.probeAt(0), []engine.Position{{Topic: "in", Partition: 0, Offset: 1}, {Topic: "in", Partition: 1, Offset: 4}}; !slices.Equal(got, want) {
		t.Errorf("after a restart it reads from %v, want %v", got, want)
	}
	k.consume(0, 1, 900)
	r.wantWatermark(k.out, 490)
}

func TestAQuietPartitionIsPassedOnlyAfterALaterProbeFindsItEmpty(t *testing.T) {
	for name, c := range map[string]struct {
		backlog int64
		want    window.Time
	}{"still empty": {0, 100}, "a record has come": {1, 5}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			k := r.read(spec.Read{}, engine.Extent{}, engine.Extent{})
			r.start()
			k.probeAt(0)
			k.consume(1, 0, 5)
			r.now = 900
			k.consume(0, 0, 100)
			r.wantWakeAt(1000)

			// This probe finds the partition idle, and was sent before anything knew where to move it.
			k.probeAt(1000)
			if got := r.markOf(k.out); got.Time != 5 || got.Reach() != 100 {
				t.Fatalf("the watermark is %d and reaches %d, want 5 and 100", got.Time, got.Reach())
			}
			r.wantWakeAt(1100)

			r.now = 1100
			k.startProbe()
			k.consume(0, 1, 200) // The probe on its way says nothing of this.
			k.extents[1].End += c.backlog
			_, err := k.answer()
			must(t, err)
			r.wantWatermark(k.out, c.want)
		})
	}
}

func TestAWhollyIdleSourceStandsStillUnlessItFollowsTheClock(t *testing.T) {
	for follows, want := range map[bool]window.Time{false: 90, true: 9990} {
		r := newRig(t)
		k := r.read(spec.Read{OutOfOrder: 10 * time.Millisecond, FollowClock: follows}, engine.Extent{})
		r.start()
		k.probeAt(0)
		k.consume(0, 0, 100)
		k.probeAt(1000)
		k.probeAt(10_000)
		if got := r.markOf(k.out); got.Time != want || !got.Idle {
			t.Errorf("following the clock: %t; the mark is %+v, want an idle one at %d", follows, got, want)
		}
	}
}

func TestASourceOpensItsOwnPartitionsWhereTheReadStarts(t *testing.T) {
	for start, offset := range map[spec.Start]int64{spec.Earliest: 3, spec.Latest: 9, spec.AtTime: 5} {
		r := newRig(t)
		r.cfg.Slots = 2
		extent := engine.Extent{Start: 3, End: 9, AtTime: 5}
		k := r.read(spec.Read{Start: start}, extent, extent)
		r.start()
		// The checksum of the topic's name is even, so slot 0 has the even partitions.
		if got, want := k.probeAt(0), []engine.Position{{Topic: "in", Partition: 0, Offset: offset}}; !slices.Equal(got, want) {
			t.Errorf("start %d opens %v, want %v", start, got, want)
		}
		k.extents = append(k.extents, extent, extent)
		if got, want := k.probeAt(5000), []engine.Position{{Topic: "in", Partition: 2, Offset: 3}}; !slices.Equal(got, want) {
			t.Errorf("start %d opens the partitions that are added as %v, want %v", start, got, want)
		}
	}
}

func TestABoundedReadEndsWhereItsTopicDidAtFirst(t *testing.T) {
	r := newRig(t)
	r.cfg.RecordLimits = map[string]int{"out": 1000}
	k := r.read(spec.Read{Bounded: true}, engine.Extent{End: 3})
	r.add("write", &plan.Sink{Write: spec.Write{Topic: "out"}}, plan.Encoding{}, k.out)
	r.start()
	k.probeAt(0)
	k.consume(0, 0, 100)
	r.wantWatermark(k.out, 100)
	k.consume(0, 5, 200) // Compaction has removed the rest.
	r.want("out, lane 0: 0")
	r.wantWatermark(k.out, window.MaxTime)
}

func TestASourceNoticesWhatHappenedToItsTopicWhileItWasDown(t *testing.T) {
	for name, c := range map[string]struct {
		read   spec.Read
		id     byte
		extent engine.Extent
		err    string
	}{
		"records were deleted unread": {extent: engine.Extent{Start: 7, End: 9}, err: "offsets 5 to 6 were deleted"},
		"it may skip them":            {read: spec.Read{SkipDeleted: true}, extent: engine.Extent{Start: 7, End: 9}},
		"the broker lost records":     {extent: engine.Extent{End: 4}, err: "ends at offset 4, but was read up to 5"},
		"the topic is another":        {id: 1, extent: engine.Extent{End: 9}, err: "deleted and created again"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			k := r.read(c.read, engine.Extent{})
			r.start()
			k.probeAt(0)
			k.consume(0, 4, 100)

			r.start()
			k.id[0], k.extents[0] = c.id, c.extent
			k.startProbe()
			open, err := k.answer()
			if c.err != "" {
				wantError(t, err, c.err)
				return
			}
			if err != nil || !slices.Equal(open, []engine.Position{{Topic: "in", Offset: 7}}) {
				t.Fatalf("it reads on from %v (%v)", open, err)
			}
			r.wantCount(metric.SkippedOffsets("read"), 2)
		})
	}
}
