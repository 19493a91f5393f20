package cluster

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafkaconn"
)

// reader reads the committed records of some partitions of a topic, transaction
// markers included, since only they show that the end has been reached.
//
// Each slot has its own clients. One that does not poll then fetches nothing,
// and no slot's backlog stands in another's way.
type reader struct {
	client *kgo.Client
	topic  string
}

func consumerOptions(partitions map[string]map[int32]kgo.Offset) []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumePartitions(partitions),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		// These limits are before decompression.
		kgo.FetchMaxPartitionBytes(1 << 20),
		kgo.FetchMaxBytes(2 << 20),
	}
}

func (c *Config) newReader(topic string, partition int, offset int64) (*reader, error) {
	client, err := c.newClient(consumerOptions(map[string]map[int32]kgo.Offset{topic: {int32(partition): kgo.NewOffset().At(offset)}})...)
	return &reader{client, topic}, err
}

func (r *reader) poll(ctx context.Context) ([]*kgo.Record, error) {
	fetches := r.client.PollFetches(ctx)
	if failed := fetches.Errors(); len(failed) > 0 {
		return nil, fromKafka(kafkaconn.TopicError(fmt.Sprintf("reading partition %d of", failed[0].Partition), r.topic, failed[0].Err))
	}
	return fetches.Records(), nil
}

// fetched is the outcome of one poll.
type fetched struct {
	records []*kgo.Record
	err     error
}

// feedFrom polls until ctx ends, one poll ahead of the receiver.
func feedFrom[Event any](ctx context.Context, r *reader, to chan<- Event, event func(fetched) Event) {
	for {
		records, err := r.poll(ctx)
		select {
		case to <- event(fetched{records, err}):
		case <-ctx.Done():
			return
		}
	}
}

func unreadable(r *kgo.Record, cause error) error {
	return fmt.Errorf("cannot read the record in topic %s, partition %d, offset %d: %w", r.Topic, r.Partition, r.Offset, cause)
}

// listOffset asks for one end of a partition, with one of kadm's methods.
func listOffset(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error), topic string, partition int) (int64, error) {
	var found kadm.ListedOffset
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	err := retry(ctx, func() (bool, error) {
		offsets, err := list(ctx, topic)
		var ok bool
		if found, ok = offsets.Lookup(topic, int32(partition)); ok {
			err = found.Err
		} else if err == nil {
			err = kerr.UnknownTopicOrPartition
		}
		return err == nil || isPermanent(err), err
	})
	if err != nil {
		return 0, fromKafka(fmt.Errorf("finding the offsets of topic %s, partition %d: %w", topic, partition, err))
	}
	return found.Offset, nil
}
