package kafkaio

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// begin finds the offsets at which the read starts and, if it is bounded, ends.
func (s *source) begin(ctx context.Context) (progress, error) {
	if _, err := declaredEventTime(s.EventTimeKey); err != nil {
		return progress{}, conn.TopicError("reading", s.Topic, err)
	}
	client, err := s.Cluster.connect(ctx)
	if err != nil {
		return progress{}, err
	}
	defer client.Close()
	topic, err := conn.DescribeTopic(ctx, client, s.Topic)
	if err != nil {
		return progress{}, err
	}
	p := progress{TopicID: topic.ID[:], Watermark: noWatermark}
	err = persist(ctx, func() (err error) {
		p.Cursors, err = s.firstCursors(ctx, kadm.NewClient(client), topic.Partitions)
		return err
	})
	if err != nil {
		return progress{}, conn.TopicError("listing the offsets of", s.Topic, err)
	}
	return p, nil
}

func (s *source) firstCursors(ctx context.Context, admin *kadm.Client, partitions int) ([]cursor, error) {
	// The last stable offsets: an open transaction is neither waited for nor skipped.
	ends, err := admin.ListCommittedOffsets(ctx, s.Topic)
	if err != nil {
		return nil, err
	}
	starts := ends
	switch s.Start {
	case spec.Earliest:
		starts, err = admin.ListStartOffsets(ctx, s.Topic)
	case spec.AtTime:
		starts, err = admin.ListOffsetsAfterMilli(ctx, s.StartMillis, s.Topic)
	}
	if err = cmp.Or(err, starts.Error(), ends.Error()); err != nil {
		return nil, err
	}
	cursors := make([]cursor, partitions)
	for i := range int32(partitions) {
		start, hasStart := starts.Lookup(s.Topic, i)
		end, hasEnd := ends.Lookup(s.Topic, i)
		if !hasStart || !hasEnd {
			return nil, fmt.Errorf("the brokers left partition %d out: %w", i, kerr.LeaderNotAvailable)
		}
		if s.Start == spec.AtTime {
			// For a time that no record has, the client gives the high watermark, which may be inside a transaction.
			start.Offset = min(start.Offset, end.Offset)
		}
		cursors[i] = newCursor(i, start.Offset, noEnd)
		cursors[i].Backlog = max(end.Offset-start.Offset, 0)
		if s.Bounded {
			cursors[i].End = end.Offset
		}
	}
	return cursors, nil
}
