package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
)

// committer owns the process's transactional producer. Each transaction takes
// the epochs of whichever slots have one ready, so a slow slot holds up no other.
type committer struct {
	group, transactionID string
	timeout              time.Duration
	// hold, if not zero, is how long commits must succeed before the committer ends with errHoldOver.
	hold time.Duration

	topics  admin.Topics
	users   userTopics
	members *membership
	queue   *commitQueue
	log     *slog.Logger
	// committed is called after each transaction that has succeeded.
	committed func(batch []*epoch, took time.Duration)

	client *kgo.Client
	// implicitAdd is set if the broker adds the group to a transaction by itself (KIP-890).
	implicitAdd bool
}

// connect takes the transactional id over, which ends any transaction that an earlier start left open.
func (c *committer) connect(ctx context.Context, clients clients) (err error) {
	c.client, err = clients.open(
		kgo.TransactionalID(c.transactionID),
		kgo.TransactionTimeout(c.timeout),
		kgo.RecordPartitioner(c.users.partitioner()),
		kgo.ProducerBatchMaxBytesFn(c.users.batchLimit),
		kgo.ProducerLinger(50*time.Millisecond), // Flush ends the wait.
		kgo.MaxBufferedBytes(c.users.bufferLimit()),
		kgo.MaxBufferedRecords(16_000),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
	)
	if err != nil {
		return err
	}
	var versions *kmsg.ApiVersionsResponse
	if _, _, err = c.client.ProducerID(ctx); err == nil {
		versions, err = kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, c.client)
	}
	if err != nil {
		c.client.Close()
		return fromKafka(fmt.Errorf("taking the transactional id %q: %w", c.transactionID, err))
	}
	c.implicitAdd = slices.ContainsFunc(versions.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	})
	return nil
}

// run commits epochs until ctx ends or a commit fails.
func (c *committer) run(ctx context.Context) error {
	defer c.client.Close()
	for started := time.Now(); ; {
		batch := c.queue.take(ctx, c.members.count)
		if batch == nil {
			return nil
		}
		err := c.commitOwned(ctx, batch)
		c.queue.done()
		for _, e := range batch {
			err = errors.Join(err, e.records.close())
		}
		if err != nil {
			return err
		}
		if c.hold > 0 && time.Since(started) > c.hold {
			return &retriableError{error: errHoldOver}
		}
	}
}

func (c *committer) commitOwned(ctx context.Context, batch []*epoch) error {
	batch = slices.DeleteFunc(slices.Clone(batch), func(e *epoch) bool { return !c.members.holds(e.lease) })
	if len(batch) == 0 {
		return nil
	}
	started := time.Now()
	bounded, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	ends, err := c.commit(bounded, batch)
	if err != nil {
		c.abort(ctx)
		if conn.IsPermanent(err) {
			return err
		}
		return &retriableError{error: fmt.Errorf("committing: %w", err), timedOut: time.Since(started) >= c.timeout}
	}
	c.committed(batch, time.Since(started))
	for _, e := range batch {
		e.records.recycle()
		e.committed <- ends[int32(e.lease.slot)]
	}
	return nil
}

func (c *committer) commit(ctx context.Context, batch []*epoch) (changelogEnds map[int32]int64, err error) {
	if err := c.client.BeginTransaction(); err != nil {
		return nil, err
	}
	if changelogEnds, err = c.produce(ctx, batch); err != nil {
		return nil, err
	}
	if err := c.fence(ctx, batch); err != nil {
		return nil, err
	}
	return changelogEnds, c.client.EndTransaction(ctx, kgo.TryCommit)
}

// produce writes the records of the epochs. Each has at least one, its slot's
// position, without which franz-go would not send the commit.
func (c *committer) produce(ctx context.Context, batch []*epoch) (map[int32]int64, error) {
	var mu sync.Mutex
	var failure error
	ends := map[int32]int64{}
	written := func(r *kgo.Record, err error) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err != nil && failure == nil:
			failure = fmt.Errorf("writing to topic %s, partition %d: %w", r.Topic, r.Partition, err)
		case r.Topic == c.topics.State.Name:
			ends[r.Partition] = r.Offset + 1
		}
		if err == nil {
			freeRecord(r)
		}
	}
	// Records carry the wall clock unless the user set a time. An old event time would let retention delete them unread.
	now := time.Now()
	for _, e := range batch {
		err := e.records.each(func(r *kgo.Record) {
			if r.Timestamp.IsZero() {
				r.Timestamp = now
			}
			c.client.Produce(ctx, r, written)
		})
		if err != nil {
			return nil, err
		}
	}
	err := c.client.Flush(ctx)
	mu.Lock()
	defer mu.Unlock()
	return ends, errors.Join(failure, err)
}

// abort spares readers the wait for the transaction's time-out. If it fails, the next producer or that time-out ends the transaction.
func (c *committer) abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revocationGrace)
	defer cancel()
	if err := c.client.AbortBufferedRecords(ctx); err == nil {
		if err := c.client.EndTransaction(ctx, kgo.TryAbort); err != nil && !errors.Is(err, kerr.ProducerFenced) {
			c.log.Debug("could not abort the transaction", "cause", err)
		}
	}
}
