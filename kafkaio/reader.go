package kafkaio

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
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
	// skipped counts the offsets that were deleted before they were read.
	skipped int64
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
		return conn.TopicError("reading", s.Topic, err)
	}
	r := reader{fetcher: fetcher{client: client, topic: s.Topic}, src: s, eventTime: eventTime}
	copy(r.fetcher.topicID[:], t.current().TopicID)
	for !t.IsDone() {
		var p progress
		var y yield
		err := persist(ctx, func() (err error) {
			p = t.current()
			if y, err = r.step(ctx, &p); err != nil {
				r.fetcher.leaders = nil
			}
			return err
		})
		if err != nil {
			return conn.TopicError("reading", s.Topic, err)
		}
		if !t.TryClaim(p) {
			break
		}
		if y.skipped > 0 {
			log.Warnf(ctx, "kafkaio: skipped %d offsets of topic %q that were deleted before they were read", y.skipped, s.Topic)
			beam.NewCounter("kafkaio", "skipped_deleted").Inc(ctx, y.skipped)
		}
		for _, record := range y.records {
			emit(record.time, record.Record)
		}
		if !goOn(p) {
			break
		}
	}
	return nil
}

// step leaves p of no use if it fails.
func (r *reader) step(ctx context.Context, p *progress) (y yield, err error) {
	if r.fetcher.leaders == nil {
		if err := r.fetcher.findLeaders(ctx); err != nil {
			return y, err
		}
	}
	for !r.src.Bounded && len(p.Cursors) < len(r.fetcher.leaders) {
		p.Cursors = append(p.Cursors, newCursor(int32(len(p.Cursors)), 0, noEnd))
	}
	batches, err := r.fetcher.fetch(ctx, *p)
	if err != nil {
		return y, err
	}
	now := time.Now()
	for i := range p.Cursors {
		c := &p.Cursors[i]
		switch b, answered := batches[c.Partition]; {
		case !answered:
		case b.Err != nil:
			skipped, err := r.skipDeleted(ctx, c)
			if err != nil {
				return y, err
			}
			y.skipped += skipped
		default:
			y.records = r.take(y.records, b, c, p.Watermark)
			c.fetched(len(b.Records), b.HighWatermark, now, r.src)
		}
	}
	p.advance()
	return y, nil
}

// take appends the batch's records, up to the cursor's end, and moves the cursor past them.
func (r *reader) take(records []timedRecord, b batch, c *cursor, watermark int64) []timedRecord {
	var spec spec.Record
	for _, fetched := range b.Records {
		if fetched.Offset >= c.End {
			break
		}
		conn.FromKgo(fetched, &spec)
		record := timedRecord{recordOf(&spec), beam.EventTime(max(watermark, c.Watermark))}
		if t, ok := r.eventTime.guarded(record.Record); ok {
			record.time = beam.EventTime(t.UnixMilli())
			c.observe(t, r.src)
		}
		records = append(records, record)
	}
	c.Next = min(b.next, c.End)
	return records
}

// skipDeleted handles a cursor that the broker says is out of range.
func (r *reader) skipDeleted(ctx context.Context, c *cursor) (skipped int64, err error) {
	starts, err := kadm.NewClient(r.fetcher.client).ListStartOffsets(ctx, r.fetcher.topic)
	if err = cmp.Or(err, starts.Error()); err != nil {
		return 0, err
	}
	start, _ := starts.Lookup(r.fetcher.topic, c.Partition)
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
