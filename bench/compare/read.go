//go:build linux

package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// offsets has one for each partition of each output topic.
type offsets map[string][partitions]int64

func (o offsets) reach(other offsets) bool {
	for topic, wanted := range other {
		for partition, offset := range wanted {
			if o[topic][partition] < offset {
				return false
			}
		}
	}
	return true
}

func (t *trial) offsets(of func(*ledger) [partitions]int64) offsets {
	all := offsets{}
	for topic, l := range t.outputs {
		all[topic] = of(l)
	}
	return all
}

func (t *trial) positions() offsets {
	return t.offsets(func(l *ledger) [partitions]int64 { return l.read })
}

// stableOffsets says how far a read_committed consumer could read, in one request.
func (t *trial) stableOffsets(ctx context.Context) (offsets, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = 1
	for name := range t.outputs {
		topic := kmsg.NewListOffsetsRequestTopic()
		topic.Topic = name
		for i := range int32(partitions) {
			partition := kmsg.NewListOffsetsRequestTopicPartition()
			partition.Partition, partition.Timestamp = i, -1
			topic.Partitions = append(topic.Partitions, partition)
		}
		request.Topics = append(request.Topics, topic)
	}
	response, err := request.RequestWith(ctx, t.site.broker.client.SeedBrokers()[0])
	if err != nil {
		return nil, err
	}
	stable := offsets{}
	for _, topic := range response.Topics {
		var ends [partitions]int64
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("asking for the end of %s: %w", topic.Topic, err)
			}
			ends[p.Partition] = p.Offset
		}
		stable[topic.Topic] = ends
	}
	return stable, nil
}

func (t *trial) readTo(ctx context.Context, ends offsets) error {
	return t.read(ctx, func(kgo.Fetches) bool { return t.positions().reach(ends) })
}

// read enters committed output in the ledgers until enough says so. That is called at the start,
// and with every poll's records. The consumer lives no longer, so it fetches nothing while the clock runs.
func (t *trial) read(ctx context.Context, enough func(kgo.Fetches) bool) error {
	from := map[string]map[int32]kgo.Offset{}
	for topic, next := range t.positions() {
		from[topic] = map[int32]kgo.Offset{}
		for partition, offset := range next {
			from[topic][int32(partition)] = kgo.NewOffset().At(offset)
		}
	}
	consumer, err := t.site.broker.connect(kgo.ConsumePartitions(from), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer consumer.Close()
	for fetches := kgo.Fetches(nil); !enough(fetches); {
		waiting, cancel := context.WithTimeout(ctx, stallLimit)
		fetches = consumer.PollFetches(waiting)
		cancel()
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading the output: %w", err)
		}
		for r := range fetches.RecordsAll() {
			t.outputs[r.Topic].enter(r)
		}
	}
	return nil
}
