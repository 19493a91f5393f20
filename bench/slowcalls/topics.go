package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const partitions = 2

// topics are those of one measurement.
type topics struct {
	client               *kgo.Client
	application, in, out string
}

func newTopics(ctx context.Context, broker string) (*topics, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return nil, err
	}
	name := fmt.Sprint("slowcalls-", time.Now().UnixNano())
	t := &topics{client: client, application: name, in: name + "-in", out: name + "-out"}
	created, err := kadm.NewClient(client).CreateTopics(ctx, partitions, -1, nil, t.in, t.out)
	if err == nil {
		err = created.Error()
	}
	if err != nil {
		client.Close()
		return nil, fmt.Errorf("creating topics at %s: %w", broker, err)
	}
	return t, nil
}

// fill writes records whose values start with their numbers.
func (t *topics) fill(ctx context.Context, count, size int) error {
	records := make([]*kgo.Record, count)
	for i := range records {
		value := make([]byte, max(size, 8))
		binary.BigEndian.PutUint64(value, uint64(i))
		records[i] = &kgo.Record{Topic: t.in, Partition: int32(i % partitions), Value: value}
	}
	return t.client.ProduceSync(ctx, records...).FirstErr()
}

// check requires each number in the output, and none twice before the last has come.
func (t *topics) check(ctx context.Context, count int) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	t.client.AddConsumeTopics(t.out)
	for seen := map[uint64]bool{}; len(seen) < count; {
		fetches := t.client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("after %d of %d output records: %w", len(seen), count, err)
		}
		for _, r := range fetches.Records() {
			n := binary.BigEndian.Uint64(r.Value)
			if seen[n] {
				return fmt.Errorf("record %d is in the output twice", n)
			}
			seen[n] = true
		}
	}
	return nil
}

func (t *topics) remove(ctx context.Context) {
	defer t.client.Close()
	if _, err := kadm.NewClient(t.client).DeleteTopics(ctx, t.in, t.out, t.application+"-shuffle", t.application+"-state"); err != nil {
		log.Printf("the topics of %s are left: %v", t.application, err)
	}
}
