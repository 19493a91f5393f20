package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Reader reads the committed records of some topics.
type Reader struct {
	*kgo.Client
	topics []string
	next   map[partition]int64
}

type partition struct {
	topic  string
	number int32
}

// NewReader returns a reader from the topics' start, which the caller must close.
func NewReader(brokers []string, topics ...string) (*Reader, error) {
	return newReader(brokers, kgo.NewOffset().AtStart(), topics)
}

// NewReaderAtEnd returns one that leaves out what the topics have so far.
func NewReaderAtEnd(brokers []string, topics ...string) (*Reader, error) {
	return newReader(brokers, kgo.NewOffset().AtEnd(), topics)
}

func newReader(brokers []string, from kgo.Offset, topics []string) (*Reader, error) {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(brokers...), kgo.ConsumeTopics(topics...), kgo.ConsumeResetOffset(from), kgo.DisableClientMetrics(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // A partition may end with one.
		// The defaults would make the reader slower to find a new leader than the pipeline is.
		kgo.FetchMaxWait(200*time.Millisecond), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
	)
	return &Reader{client, topics, map[partition]int64{}}, err
}

// Poll waits for some records, which may all be transactions' markers, and visits the others.
func (r *Reader) Poll(ctx context.Context, visit func(*kgo.Record)) error {
	fetches := r.PollFetches(ctx)
	fetches.EachRecord(func(record *kgo.Record) {
		r.next[partition{record.Topic, record.Partition}] = record.Offset + 1
		if !record.Attrs.IsControl() {
			visit(record)
		}
	})
	return fetches.Err()
}

// drain reads up to the high watermarks, and so waits for the outcome of every open transaction.
func (r *Reader) drain(ctx context.Context, visit func(*kgo.Record)) error {
	ends, err := r.ends(ctx)
	ends.Each(func(end kadm.ListedOffset) {
		for err == nil && r.next[partition{end.Topic, end.Partition}] < end.Offset {
			err = r.Poll(ctx, visit)
		}
	})
	if err != nil {
		return fmt.Errorf("reading %v to the end: %w", r.topics, err)
	}
	return nil
}

func (r *Reader) ends(ctx context.Context) (kadm.ListedOffsets, error) {
	for {
		ends, err := kadm.NewClient(r.Client).ListEndOffsets(ctx, r.topics...)
		if err = errors.Join(err, ends.Error()); !kerr.IsRetriable(err) || ctx.Err() != nil {
			return ends, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Scan visits the committed records that a topic has now, and perhaps some later ones.
func Scan(ctx context.Context, brokers []string, topic string, visit func(*kgo.Record)) error {
	r, err := NewReader(brokers, topic)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.drain(ctx, visit)
}
