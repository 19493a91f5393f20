package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
)

// destination is a topic that records are replayed to.
type destination struct {
	conn.Topic
	compacted bool
}

// prepare returns the record to send for a letter that has a source, and which attempt that is.
func (r *Replay) prepare(ctx context.Context, l format.Letter) (_ *kgo.Record, attempt int, err error) {
	if l.Omitted {
		if l, err = r.complete(ctx, l); err != nil {
			return nil, 0, err
		}
	}
	if l.Replays >= r.MaxAttempts {
		return nil, 0, Refusal{AttemptLimit, fmt.Errorf("its origin, first at %v, failed again after replay %d, and the limit is %d", l.First, l.Replays, r.MaxAttempts)}
	}
	origin, err := l.Replay()
	if err != nil {
		return nil, 0, Refusal{NoSource, err}
	}
	name := r.To
	if name == "" {
		name = origin.Topic
	}
	to, err := r.destination(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	if size := origin.Size(); size > to.MaxMessageBytes {
		return nil, 0, Refusal{TooLarge, fmt.Errorf("it takes up to %d bytes, and max.message.bytes of topic %s is %d", size, to.Name, to.MaxMessageBytes)}
	}
	if to.compacted && origin.Key == nil {
		return nil, 0, Refusal{KeyRequired, fmt.Errorf("its origin has no key, which the compacted topic %s requires", to.Name)}
	}
	if !r.KeepTimestamps {
		origin.Timestamp = spec.NoTimestamp
	}
	if err := origin.CheckTimestamp(); err != nil {
		return nil, 0, Refusal{BadTimestamp, fmt.Errorf("%w; replay it without --keep-timestamps", err)}
	}
	record := conn.ToKgo(origin, to.Name)
	record.Partition = to.partition(origin)
	return record, l.Replays + 1, nil
}

// partition keeps the order of keyless records from one source partition.
func (d destination) partition(origin *spec.Record) int32 {
	switch {
	case origin.Topic == d.Name && origin.Partition >= 0 && int(origin.Partition) < d.Partitions:
		return origin.Partition
	case origin.Key == nil:
		return max(origin.Partition, 0) % int32(d.Partitions)
	}
	return int32(conn.Partition(origin.Key, d.Partitions))
}

func (r *Replay) destination(ctx context.Context, name string) (destination, error) {
	if d, ok := r.destinations[name]; ok {
		return d, nil
	}
	if name == r.Ledger {
		return destination{}, fmt.Errorf("topic %s is the ledger, and no place to replay to", name)
	}
	described, settings, err := conn.DescribeSettings(ctx, r.client, name)
	if err != nil {
		return destination{}, err
	}
	// Without leave to ask, a keyless record for a compacted topic is left for the broker to refuse.
	d := destination{described, conn.Compacts(settings)}
	r.batching.Add(described, described.MaxMessageBytes)
	r.destinations[name] = d
	return d, nil
}

// complete fetches the origin of a letter that kept only its coordinates.
func (r *Replay) complete(ctx context.Context, l format.Letter) (format.Letter, error) {
	at := l.Coordinates()
	gone := Refusal{SourceGone, fmt.Errorf("it has only the coordinates of its origin, and %v is no longer there", at)}
	var fetched *kgo.Record
	topic, err := r.open(ctx, at.Topic)
	if err == nil {
		fetched, err = topic.Record(ctx, at.Partition, at.Offset)
	}
	if errors.Is(err, scan.ErrNoRecord) || errors.Is(err, kerr.UnknownTopicOrPartition) {
		return l, gone
	} else if err != nil {
		return l, err
	}
	var source spec.Record
	conn.FromKgo(fetched, &source)
	// The letters of an earlier release have a timestamp after 2262 wrapped around.
	if was := l.Source.Timestamp; was != spec.NoTimestamp && was != source.Timestamp && was != spec.Wrapped(source.Timestamp) {
		return l, gone // This is another record, in a new topic of the same name.
	}
	return l.WithSource(&source), nil
}

func (r *Replay) open(ctx context.Context, name string) (*scan.Topic, error) {
	if topic, ok := r.topics[name]; ok {
		return topic, nil
	}
	topic, err := scan.Open(ctx, r.client, name)
	if err == nil {
		r.topics[name] = topic
	}
	return topic, err
}
