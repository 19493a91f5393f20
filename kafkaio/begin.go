package kafkaio

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// begin finds the offsets at which the read starts and, if it is bounded, ends.
func (s *source) begin(ctx context.Context) (reading, error) {
	if _, err := declaredEventTime(s.EventTimeKey); err != nil {
		return reading{}, s.failed(err)
	}
	client, err := s.Cluster.connect(ctx)
	if err != nil {
		return reading{}, err
	}
	defer client.Close()
	topics, err := s.firstTopics(ctx, client)
	if err != nil {
		return reading{}, err
	}
	r := reading{Progress: progress{Watermark: noWatermark}, Open: s.Topics != nil && !s.Bounded, LookedAt: time.Now().UnixMilli()}
	for _, t := range topics {
		var cursors []cursor
		err = persist(ctx, func() (err error) {
			cursors, err = s.firstCursors(ctx, kadm.NewClient(client), t.Name, t.Partitions, s.Start)
			return err
		})
		if err != nil {
			return reading{}, conn.TopicError("listing the offsets of", t.Name, err)
		}
		r.add(t.Name, t.ID, cursors...)
	}
	if s.Topics == nil {
		r.Progress.TopicID = topics[0].ID[:]
	}
	return r, nil
}

func (s *source) firstTopics(ctx context.Context, client *kgo.Client) (topics []conn.Topic, err error) {
	required := []string{s.Topic}
	if s.Topics != nil {
		var found []kmsg.MetadataResponseTopic
		err = persist(ctx, func() (err error) {
			found, err = conn.Subscribed(ctx, client, s.Topics)
			return err
		})
		for _, t := range found {
			topics = append(topics, conn.TopicOf(t))
		}
		awaited := conn.Awaited(s.Topics, topics)
		if required = awaited; !s.Bounded || s.Topics.IsPattern() {
			required = nil
		}
		if err == nil && len(awaited) > len(required) {
			log.Warnf(ctx, "kafkaio: there is no topic %q yet, or none that the read's principal may describe", awaited)
		}
	}
	for i := 0; i < len(required) && err == nil; i++ {
		var t conn.Topic
		t, err = conn.DescribeTopic(ctx, client, required[i])
		topics = append(topics, t)
	}
	return topics, err
}

func (s *source) firstCursors(ctx context.Context, admin *kadm.Client, topic string, partitions int, from spec.Start) ([]cursor, error) {
	// The last stable offsets: an open transaction is neither waited for nor skipped.
	ends, err := admin.ListCommittedOffsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	starts := ends
	switch from {
	case spec.Earliest:
		starts, err = admin.ListStartOffsets(ctx, topic)
	case spec.AtTime:
		starts, err = admin.ListOffsetsAfterMilli(ctx, s.StartMillis, topic)
	}
	if err = cmp.Or(err, starts.Error(), ends.Error()); err != nil {
		return nil, err
	}
	cursors := make([]cursor, partitions)
	for i := range int32(partitions) {
		start, hasStart := starts.Lookup(topic, i)
		end, hasEnd := ends.Lookup(topic, i)
		if !hasStart || !hasEnd {
			return nil, fmt.Errorf("the brokers left partition %d out: %w", i, kerr.LeaderNotAvailable)
		}
		if from == spec.AtTime {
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
