package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
)

// topic is a topic and its offsets at one moment.
type topic struct {
	conn.Topic
	reader *scan.Topic
	spans  []scan.Span
}

// findTopic returns nil if there is no such topic.
func findTopic(ctx context.Context, client *kgo.Client, name string) (*topic, error) {
	reader, err := scan.Open(ctx, client, name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	spans, err := reader.Spans(ctx)
	return &topic{Topic: reader.Identity(), reader: reader, spans: spans}, err
}

// findVisibleTopic also returns nil if the client may not know of the topic.
func findVisibleTopic(ctx context.Context, client *kgo.Client, name string) (*topic, error) {
	t, err := findTopic(ctx, client, name)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil, nil
	}
	return t, err
}

// everWritten tells whether a topic has ever had a record. A missing one has not. It asks
// once, and returns an error only if a partition that did not answer could change the result.
func everWritten(ctx context.Context, client *kgo.Client, name string) (written bool, err error) {
	if _, err := conn.LookUpTopic(ctx, client, name); errors.Is(err, kerr.UnknownTopicOrPartition) {
		return false, nil
	} else if err != nil {
		return false, conn.TopicError("describing", name, err)
	}
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, name)
	ends.Each(func(end kadm.ListedOffset) { written = written || end.Err == nil && end.Offset > 0 })
	if err = cmp.Or(err, ends.Error()); err != nil && !written {
		return false, conn.TopicError("finding the offsets of", name, err)
	}
	return written, nil
}

// Lag is how far a reader is from the end of a partition.
type Lag struct {
	Position, End int64
	// Records is the number of committed records between them. Only the first fetch of
	// those is counted, and the offsets after it are taken for records: 0 is exact, and a large number may be too high.
	Records int64
}

// lag measures from a position. A reader that has finished has nothing left to read, whatever came later.
func (t *topic) lag(ctx context.Context, partition int32, position int64, finished bool) (Lag, error) {
	if partition < 0 || int(partition) >= len(t.spans) {
		return Lag{}, fmt.Errorf("the group has an offset for partition %d of topic %s, which has only %d partitions; run the command again", partition, t.Name, len(t.spans))
	}
	span := t.spans[partition]
	lag := Lag{Position: position, End: span.End}
	if finished {
		return lag, nil
	}
	records, beyond, err := t.reader.Head(ctx, partition, scan.Span{Start: max(position, span.Start), End: span.End})
	lag.Records = int64(len(records)) + beyond
	return lag, err
}

// inventory is whatever Kafka has under an application's names.
type inventory struct {
	client *kgo.Client
	group  group
	// A topic is nil if it does not exist.
	shuffle, state *topic
}

// takeInventory reads the group before the topics, so that no position is past its partition's end.
func takeInventory(ctx context.Context, client *kgo.Client, id string) (inv inventory, err error) {
	if err := CheckID(id); err != nil {
		return inv, err
	}
	inv.client = client
	if inv.group, err = findGroup(ctx, kadm.NewClient(client), id); err != nil {
		return inv, err
	}
	if inv.shuffle, err = findTopic(ctx, client, ShuffleTopic(id)); err != nil {
		return inv, err
	}
	if inv.state, err = findTopic(ctx, client, StateTopic(id)); err != nil {
		return inv, err
	}
	err = inv.findSetByHand(ctx)
	return inv, err
}
