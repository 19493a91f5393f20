package kafkaio

import (
	"testing"
	"time"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

func TestTheWatermarkFollowsThePartitions(t *testing.T) {
	src := &source{OutOfOrder: 2 * time.Second, IdleTimeout: 10 * time.Second}
	p := progress{Watermark: noWatermark, Cursors: []cursor{newCursor(0, 0, noEnd), newCursor(1, 0, noEnd)}}
	// A fetch at the time now gives records with these event times, and leaves a backlog. Times are in seconds.
	fetch := func(partition int, now, backlog int64, times ...int64) {
		c, partitions := &p.Cursors[partition], p.partitions()
		for _, seconds := range times {
			partitions[partition].Observe(watermark.Reading{Time: window.Time(1000 * seconds)}, window.Time(1000*now), src.rules())
			c.Next++
		}
		c.fetched(len(times), c.Next+backlog, time.Unix(now, 0), src)
		p.advance(partitions, window.Time(1000*now), src)
	}
	want := func(why string, millis int64) {
		t.Helper()
		if p.Watermark != millis {
			t.Fatalf("%s: the watermark is %d, want %d", why, p.Watermark, millis)
		}
	}

	fetch(0, 1000, 0, 50, 40)
	fetch(1, 1000, 0)
	fetch(1, 1009, 0)
	want("an empty partition holds it until the time-out", noWatermark)
	fetch(1, 1009, 5, 12)
	want("the slower partition holds it, less the bound", 10_000)
	fetch(1, 2000, 5)
	fetch(1, 3000, 5)
	want("a partition with a backlog is never idle", 10_000)
	fetch(1, 4000, 0)
	want("quiet is counted from the first empty answer", 10_000)
	fetch(1, 4010, 0)
	want("an idle partition lets go", 48_000)
	fetch(0, 4010, 0)
	fetch(0, 9000, 0)
	want("all idle: no further than the highest", 48_000)
	fetch(1, 9001, 0, 20)
	fetch(0, 9001, 0, 100)
	want("a partition that wakes up holds it, but cannot lower it", 48_000)

	src.FollowClock = true
	fetch(0, 9002, 0)
	fetch(0, 9012, 0)
	want("the clock does not overtake a busy partition", 48_000)
	fetch(1, 9012, 0)
	fetch(1, 9022, 0)
	want("all idle: it follows the clock", 9020_000)
}

func TestAPartitionThatGetsStraysIsMovedNoFurtherThanThey(t *testing.T) {
	const now, slightly, further = 1_000_000, 1_003_000, 1_030_000
	src := &source{IdleTimeout: 10 * time.Second}
	p := progress{Cursors: []cursor{{End: noEnd, Watermark: further}, {End: noEnd, Idle: true}}}
	partitions := p.partitions()
	partitions[1].Observe(watermark.Reading{Time: slightly}, now, src.rules())
	p.advance(partitions, now, src)
	for _, want := range []struct{ at, watermark int64 }{{now + 9999, slightly}, {now + 10_000, further}} {
		if p.advance(p.partitions(), window.Time(want.at), src); p.Watermark != want.watermark {
			t.Errorf("at %d the watermark is %d, want %d", want.at, p.Watermark, want.watermark)
		}
	}
}

func TestACheckpointTakesWhatIsUnclaimedAndEndsClaims(t *testing.T) {
	from := func(next int64) reading { return readingOf(progress{Cursors: []cursor{newCursor(0, next, 10)}}, "in") }
	tr := &tracker{left: from(0), bounded: true}
	if _, residual, _ := tr.TrySplit(0); residual != nil {
		t.Fatal("split before the first claim, so the work might never advance")
	}
	tr.TryClaim(from(4))
	if _, residual, _ := tr.TrySplit(0.5); residual != nil {
		t.Fatal("shared a partition between two workers")
	}
	primary, residual, _ := tr.TrySplit(0)
	if !primary.(progress).finished() || residual.(progress).Cursors[0].Next != 4 {
		t.Errorf("split into %+v and %+v", primary, residual)
	}
	if tr.TryClaim(from(6)) || !tr.IsDone() {
		t.Error("claimed records that the residual will read again")
	}
}
