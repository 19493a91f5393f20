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

func (d destination) checkSize(r *spec.Record) error {
	if size := r.Size(); size > d.MaxMessageBytes {
		return Refusal{TooLarge, fmt.Errorf("it takes up to %d bytes, and max.message.bytes of topic %s is %d", size, d.Name, d.MaxMessageBytes)}
	}
	return nil
}

func (r *Run) destination(ctx context.Context, name string) (destination, error) {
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
func (r *Run) complete(ctx context.Context, l format.Letter) (format.Letter, error) {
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

func (r *Run) open(ctx context.Context, name string) (*scan.Topic, error) {
	if topic, ok := r.topics[name]; ok {
		return topic, nil
	}
	topic, err := scan.Open(ctx, r.client, name)
	if err == nil {
		r.topics[name] = topic
	}
	return topic, err
}
