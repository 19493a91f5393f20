package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// fetcher sends its own fetch requests, because a consumer hides two things that a
// restriction needs: that a partition is empty, and where it goes on after
// offsets that hold no committed record.
type fetcher struct {
	client  *kgo.Client
	topic   string
	topicID [16]byte
	// leaders has each partition's broker. It is nil when it must be asked for.
	leaders map[int32]int32
}

// batch is a broker's answer about one partition.
type batch struct {
	kgo.FetchPartition
	next int64
}

const (
	fetchWaitMillis   = 200
	fetchBytes        = 32 << 20
	partitionBytes    = 1 << 20
	readCommittedOnly = 1
)

var errRecreated = errors.New("it was deleted and created again, so this job's offsets do not apply to it")

func (f *fetcher) findLeaders(ctx context.Context) error {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &f.topic}}
	resp, err := req.RequestWith(ctx, f.client)
	if err != nil {
		return err
	}
	leaders := map[int32]int32{}
	for _, topic := range resp.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return errors.New("it has been deleted")
		} else if err != nil {
			return err
		}
		if f.topicID != [16]byte{} && topic.TopicID != f.topicID {
			return errRecreated
		}
		f.topicID = topic.TopicID
		for _, p := range topic.Partitions {
			leaders[p.Partition] = p.Leader
		}
	}
	f.leaders = leaders
	return nil
}

// fetch asks all the leaders at once. A partition that has no batch was not answered for.
func (f *fetcher) fetch(ctx context.Context, p progress) (map[int32]batch, error) {
	byLeader := map[int32][]cursor{}
	// The first partitions of a request have the first call on its bytes.
	for _, i := range rand.Perm(len(p.Cursors)) {
		c := p.Cursors[i]
		leader, ok := f.leaders[c.Partition]
		if !ok || leader < 0 {
			return nil, fmt.Errorf("partition %d: %w", c.Partition, kerr.LeaderNotAvailable)
		}
		byLeader[leader] = append(byLeader[leader], c)
	}
	var (
		wg      sync.WaitGroup
		mu      sync.Mutex
		batches = map[int32]batch{}
		failure error
	)
	// A broker with nothing to send must not slow down one with a backlog.
	wait := int32(fetchWaitMillis)
	if len(byLeader) > 1 && p.backlog() > 0 {
		wait /= 20
	}
	for leader, cursors := range byLeader {
		wg.Go(func() {
			got, err := f.fetchFrom(ctx, leader, cursors, wait)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(batches, got)
			if failure == nil {
				failure = err
			}
		})
	}
	wg.Wait()
	return batches, failure
}

func (f *fetcher) fetchFrom(ctx context.Context, leader int32, cursors []cursor, waitMillis int32) (map[int32]batch, error) {
	topic, offsets := kmsg.FetchRequestTopic{Topic: f.topic, TopicID: f.topicID}, map[int32]int64{}
	for _, c := range cursors {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = c.Partition, c.Next, partitionBytes
		topic.Partitions, offsets[c.Partition] = append(topic.Partitions, p), c.Next
	}
	req := kmsg.NewPtrFetchRequest()
	req.Topics, req.IsolationLevel = []kmsg.FetchRequestTopic{topic}, readCommittedOnly
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = waitMillis, 1, fetchBytes
	resp, err := req.RequestWith(ctx, f.client.Broker(int(leader)))
	if err != nil {
		// The broker may have left the cluster, which only the metadata can tell.
		return nil, fmt.Errorf("broker %d: %w: %w", leader, kerr.BrokerNotAvailable, err)
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return nil, err
	}
	batches := map[int32]batch{}
	for _, topic := range resp.Topics {
		for i, p := range topic.Partitions {
			fetched, next := conn.DecodeFetch(f.topic, offsets[p.Partition], &topic.Partitions[i])
			if fetched.Err != nil && !errors.Is(fetched.Err, kerr.OffsetOutOfRange) {
				return nil, fmt.Errorf("partition %d at offset %d: %w", p.Partition, offsets[p.Partition], fetched.Err)
			}
			batches[p.Partition] = batch{fetched, next}
		}
	}
	return batches, nil
}
