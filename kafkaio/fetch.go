package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// fetcher sends its own fetch requests, because a consumer hides two things that a
// restriction needs: that a partition is empty, and where it goes on after
// offsets that hold no committed record.
type fetcher struct {
	client *kgo.Client
	src    *source
	// topics is nil when they must be asked for.
	topics map[string]located
}

// located is a topic's id, and each partition's broker.
type located struct {
	id      [16]byte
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

// fetch asks all the leaders at once, and returns their batches by cursor. One that has no batch was not answered for.
func (f *fetcher) fetch(ctx context.Context, p reading) (map[int]batch, error) {
	byLeader := map[int32][]int{}
	// The first partitions of a request have the first call on its bytes.
	for _, i := range rand.Perm(len(p.Topics)) {
		if p.Topics[i].Missing {
			continue
		}
		topic, partition := p.Topics[i].Name, p.Progress.Cursors[i].Partition
		leader, ok := f.topics[topic].leaders[partition]
		if !ok || leader < 0 {
			return nil, f.src.inTopic(topic, fmt.Errorf("partition %d: %w", partition, kerr.LeaderNotAvailable))
		}
		byLeader[leader] = append(byLeader[leader], i)
	}
	if len(byLeader) == 0 { // As long as a broker would have waited.
		time.Sleep(fetchWaitMillis * time.Millisecond)
	}
	var (
		wg      sync.WaitGroup
		mu      sync.Mutex
		batches = map[int]batch{}
		failure error
	)
	// A broker with nothing to send must not slow down one with a backlog.
	wait := int32(fetchWaitMillis)
	if len(byLeader) > 1 && p.Progress.backlog() > 0 {
		wait /= 20
	}
	for leader, cursors := range byLeader {
		wg.Go(func() {
			got, err := f.fetchFrom(ctx, leader, p, cursors, wait)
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

func (f *fetcher) fetchFrom(ctx context.Context, leader int32, read reading, cursors []int, waitMillis int32) (map[int]batch, error) {
	req := kmsg.NewPtrFetchRequest()
	// An answer has a topic's name or, from version 13 on, its id.
	places, names, asked := map[string]int{}, map[[16]byte]string{}, map[topicPartition]int{}
	for _, i := range cursors {
		c, name := read.Progress.Cursors[i], read.Topics[i].Name
		if _, has := places[name]; !has {
			places[name], names[f.topics[name].id] = len(req.Topics), name
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: name, TopicID: f.topics[name].id})
		}
		p, topic := kmsg.NewFetchRequestTopicPartition(), &req.Topics[places[name]]
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = c.Partition, c.Next, partitionBytes
		topic.Partitions, asked[topicPartition{name, c.Partition}] = append(topic.Partitions, p), i
	}
	req.IsolationLevel = readCommittedOnly
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = waitMillis, 1, fetchBytes
	resp, err := req.RequestWith(ctx, f.client.Broker(int(leader)))
	if err != nil {
		// The broker may have left the cluster, which only the metadata can tell.
		return nil, fmt.Errorf("broker %d: %w: %w", leader, kerr.BrokerNotAvailable, err)
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return nil, err
	}
	batches := map[int]batch{}
	for _, topic := range resp.Topics {
		name := cmp.Or(topic.Topic, names[topic.TopicID])
		for j, p := range topic.Partitions {
			i := asked[topicPartition{name, p.Partition}]
			offset := read.Progress.Cursors[i].Next
			fetched, next := conn.DecodeFetch(name, offset, &topic.Partitions[j])
			if fetched.Err != nil && !errors.Is(fetched.Err, kerr.OffsetOutOfRange) {
				return nil, f.src.inTopic(name, fmt.Errorf("partition %d at offset %d: %w", p.Partition, offset, fetched.Err))
			}
			batches[i] = batch{fetched, next}
		}
	}
	return batches, nil
}
