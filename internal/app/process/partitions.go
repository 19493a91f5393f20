package process

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
)

// slotPartitions reads one slot's partitions of the internal topics: its changelog and its inbox.
type slotPartitions struct {
	slot    int
	topics  admin.Topics
	clients clients
	client  *kgo.Client
	log     *slog.Logger
}

// openInbox reads from the position in the slot's state, if the topic still has that.
func (p slotPartitions) openInbox(ctx context.Context, position int64) (*reader, error) {
	topic := p.topics.Shuffle.Name
	start, err := p.offset(ctx, topic, (*kadm.Client).ListStartOffsets)
	if err != nil {
		return nil, err
	}
	if position < start {
		return nil, fmt.Errorf("topic %s, partition %d starts at offset %d, but slot %d has consumed it only up to %d: records were deleted unread; use a new application id",
			topic, p.slot, start, p.slot, position)
	}
	end, err := p.offset(ctx, topic, (*kadm.Client).ListEndOffsets)
	if err != nil {
		return nil, err
	}
	if position > end {
		return nil, fmt.Errorf("topic %s, partition %d ends at offset %d, but slot %d has consumed it up to %d: it was created again, or the broker has lost records; %s",
			topic, p.slot, end, p.slot, position, admin.LostTopicAdvice)
	}
	return p.read(topic, position)
}

func (p slotPartitions) read(topic string, offset int64) (*reader, error) {
	client, err := p.clients.openInternal(consumerOptions(map[string]map[int32]kgo.Offset{topic: {int32(p.slot): kgo.NewOffset().At(offset)}})...)
	if err != nil {
		return nil, err
	}
	return newReader(client, topic), nil
}

// offset asks for one end of the slot's partition of a topic, with one of kadm's methods.
func (p slotPartitions) offset(ctx context.Context, topic string, list func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error)) (int64, error) {
	var found kadm.ListedOffset
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	err := conn.Retry(ctx, func() (bool, error) {
		offsets, err := list(kadm.NewClient(p.client), ctx, topic)
		var ok bool
		if found, ok = offsets.Lookup(topic, int32(p.slot)); ok {
			err = found.Err
		} else if err == nil {
			err = kerr.UnknownTopicOrPartition
		}
		return err == nil || conn.IsPermanent(err), err
	})
	if err != nil {
		return 0, fromKafka(fmt.Errorf("finding the offsets of topic %s, partition %d: %w", topic, p.slot, err))
	}
	return found.Offset, nil
}
