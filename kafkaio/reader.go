package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

// reader moves a progress forward, one fetch at a time.
type reader struct {
	fetcher   fetcher
	src       *source
	eventTime eventTimeFunc
}

// yield is what a fetch adds to the pipeline once it is claimed.
type yield struct {
	records []timedRecord
	// skipped counts the offsets that were deleted before they were read, by topic.
	skipped  map[string]int64
	findings []finding
}

// finding is a time that is not ordinary.
type finding struct {
	cursor int
	watermark.Finding
}

type timedRecord struct {
	Record
	time beam.EventTime
}

// read emits records until t is done, or until goOn, which is told of the progress
// after the records that it covers are emitted, returns false.
func (s *source) read(ctx context.Context, client *kgo.Client, t *tracker, emit func(beam.EventTime, Record), goOn func(progress) bool) error {
	eventTime, err := declaredEventTime(s.EventTimeKey)
	if err != nil {
		return s.failed(err)
	}
	r := reader{fetcher: fetcher{client: client, src: s}, src: s, eventTime: eventTime}
	for !t.IsDone() {
		var p reading
		var y yield
		err := persist(ctx, func() (err error) {
			p = t.current()
			if y, err = r.step(ctx, &p); err != nil {
				r.fetcher.topics = nil
			}
			return err
		})
		if err != nil {
			return s.failed(err)
		}
		if !t.TryClaim(p) {
			break
		}
		for topic, skipped := range y.skipped {
			log.Warnf(ctx, "kafkaio: skipped %d offsets of topic %q that were deleted before they were read", skipped, topic)
			beam.NewCounter("kafkaio", "skipped_deleted").Inc(ctx, skipped)
		}
		s.report(ctx, p, y.findings)
		for _, record := range y.records {
			emit(record.time, record.Record)
		}
		if !goOn(p.Progress) {
			break
		}
	}
	return nil
}

func (s *source) report(ctx context.Context, p reading, findings []finding) {
	now := window.At(time.Now())
	for _, f := range findings {
		if f.Stray() {
			beam.NewCounter("kafkaio", "stray_times").Inc(ctx, 1)
		}
		if unlogged, ok := s.logged.Take(f.Finding, now); ok {
			log.Warnf(ctx, "kafkaio: %s: topic=%q partition=%d offset=%d event_time=%v unlogged=%d",
				f.Message(), p.Topics[f.cursor].Name, p.Progress.Cursors[f.cursor].Partition, f.Offset, f.Time, unlogged)
		}
	}
}

// step leaves the reading of no use if it fails.
func (r *reader) step(ctx context.Context, read *reading) (y yield, err error) {
	if r.fetcher.topics == nil {
		if err := r.locate(ctx, read); err != nil {
			return y, err
		}
	}
	batches, err := r.fetcher.fetch(ctx, *read)
	if errors.Is(err, kerr.TopicAuthorizationFailed) && r.src.Topics.IsPattern() { // The topic may have ceased to match.
		if err = r.locate(ctx, read); err == nil {
			batches, err = r.fetcher.fetch(ctx, *read)
		}
	}
	if err != nil {
		return y, err
	}
	p := &read.Progress
	now, partitions := time.Now(), p.partitions()
	y.skipped = map[string]int64{}
	for i := range p.Cursors {
		c, topic := &p.Cursors[i], read.Topics[i].Name
		switch b, answered := batches[i]; {
		case !answered:
		case b.Err != nil:
			skipped, err := r.skipDeleted(ctx, topic, c)
			if err != nil {
				return y, r.src.inTopic(topic, err)
			}
			y.skipped[topic] += skipped
		default:
			strays := r.take(&y, b, i, c, &partitions[i], window.Time(p.Watermark), window.At(now))
			c.fetched(len(b.Records)-strays, b.HighWatermark, now, r.src)
			if c.Backlog == 0 {
				partitions[i].CaughtUp(window.At(now))
			}
		}
	}
	y.findings = append(y.findings, p.advance(partitions, window.At(now), r.src)...)
	return y, nil
}

// take adds the batch's records, up to the cursor's end, to y, and moves the cursor past them. floor is the read's watermark.
func (r *reader) take(y *yield, b batch, index int, c *cursor, part *watermark.Partition, floor, now window.Time) (strays int) {
	var spec spec.Record
	rules := r.src.rules()
	for _, fetched := range b.Records {
		if fetched.Offset >= c.End {
			break
		}
		conn.FromKgo(fetched, &spec)
		record := timedRecord{recordOf(&spec), beam.EventTime(max(floor, part.Watermark))}
		if t, ok := r.src.timeOf(r.eventTime, record.Record); ok {
			at := window.At(t)
			if at <= window.Global.Last() {
				record.time = beam.EventTime(at)
			}
			found := part.Observe(watermark.Reading{Offset: fetched.Offset, Time: at}, now, rules)
			if found.Kind != watermark.Ordinary {
				y.findings = append(y.findings, finding{index, found})
			}
			if found.Stray() {
				strays++
			}
		}
		y.records = append(y.records, record)
	}
	c.Next = min(b.next, c.End)
	return strays
}

// skipDeleted handles a cursor that the broker says is out of range.
func (r *reader) skipDeleted(ctx context.Context, topic string, c *cursor) (skipped int64, err error) {
	starts, err := kadm.NewClient(r.fetcher.client).ListStartOffsets(ctx, topic)
	if err = cmp.Or(err, starts.Error()); err != nil {
		return 0, err
	}
	start, _ := starts.Lookup(topic, c.Partition)
	switch {
	case start.Offset <= c.Next:
		return 0, fmt.Errorf("partition %d ends before offset %d, so the broker has lost records: %w", c.Partition, c.Next, kerr.OffsetOutOfRange)
	case !r.src.SkipDeleted:
		return 0, fmt.Errorf("offsets %d to %d of partition %d were deleted before they were read; "+
			"lengthen the topic's retention, and use kafkaio.SkipDeleted to go on without them: %w",
			c.Next, start.Offset-1, c.Partition, kerr.OffsetOutOfRange)
	}
	skipped = min(start.Offset, c.End) - c.Next
	c.Next += skipped
	c.QuietSince, c.Idle = 0, false
	return skipped, nil
}
