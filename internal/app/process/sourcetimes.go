package process

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// sourceTimes restores the timestamps that a source's consumer has wrapped around.
// A consumer does not show the broker's bytes, so such records are fetched once more.
type sourceTimes struct {
	read    *spec.Read
	clients clients
	// client is made when first needed. The consumer's own would queue behind its waiting fetch.
	client *kgo.Client
	topic  *scan.Topic
}

// restore takes the records of one topic.
func (s *sourceTimes) restore(ctx context.Context, records []*kgo.Record) error {
	var exact []*kgo.Record
	for _, r := range records {
		if !conn.HasWrapped(r) || r.Attrs.IsControl() {
			continue
		}
		for len(exact) > 0 && (exact[0].Partition != r.Partition || exact[0].Offset != r.Offset) {
			exact = exact[1:]
		}
		if len(exact) == 0 {
			var err error
			exact, err = s.fetch(ctx, r)
			if errors.Is(err, scan.ErrNoRecord) {
				continue // It has been deleted since, and is read without a timestamp.
			} else if err != nil {
				return fromKafka(fmt.Errorf("finding a timestamp outside the years 1677 to 2262: %w", err))
			}
		}
		r.Timestamp = exact[0].Timestamp
	}
	return nil
}

// fetch returns r and some of the records after it.
func (s *sourceTimes) fetch(ctx context.Context, r *kgo.Record) (_ []*kgo.Record, err error) {
	if s.client == nil {
		if s.client, err = conn.Connect(ctx, s.read.Cluster, s.clients.options()...); err != nil {
			return nil, err
		}
		s.clients.closeWith(ctx, s.client)
	}
	if s.topic == nil || s.topic.Identity().Name != r.Topic || int(r.Partition) >= s.topic.Identity().Partitions {
		if s.topic, err = scan.Open(ctx, s.client, r.Topic); err != nil {
			return nil, err
		}
	}
	return s.topic.RecordsFrom(ctx, r.Partition, r.Offset)
}
