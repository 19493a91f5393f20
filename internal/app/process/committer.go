package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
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

	clients clients
	client  *kgo.Client
	// written has the bytes that each slot has committed.
	written map[int]int
	sent    sentOffsets
	// implicitAdd is set if the broker adds the group to a transaction by itself (KIP-890).
	implicitAdd bool
}

// internalBatch bounds a batch for an internal topic, which its readers must hold whole.
const internalBatch = 1 << 20

// connect takes the transactional id over, which ends any transaction that an earlier start or client left open.
func (c *committer) connect(ctx context.Context, clients clients) error {
	c.users.batching.Add(c.topics.Shuffle, internalBatch)
	c.users.batching.Add(c.topics.State, internalBatch)
	client, err := clients.open(
		kgo.TransactionalID(c.transactionID),
		kgo.TransactionTimeout(c.timeout),
		kgo.RecordPartitioner(c.users.partitioner()),
		c.users.batching.Option(),
		kgo.ProducerLinger(50*time.Millisecond), // Flush ends the wait.
		kgo.MaxBufferedBytes(c.users.bufferLimit()),
		kgo.MaxBufferedRecords(16_000),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
	)
	if err != nil {
		return err
	}
	var versions *kmsg.ApiVersionsResponse
	if _, _, err = client.ProducerID(ctx); err == nil {
		versions, err = kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, client)
	}
	if err != nil {
		client.Close()
		return fromKafka(fmt.Errorf("taking the transactional id %q: %w", c.transactionID, err))
	}
	if c.client != nil {
		c.client.Close()
	}
	c.clients, c.client, c.sent = clients, client, sentOffsets{}
	c.implicitAdd = slices.ContainsFunc(versions.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	})
	return nil
}

// run commits epochs until ctx ends or a commit fails.
func (c *committer) run(ctx context.Context) error {
	defer func() { c.client.Close() }()
	c.written = map[int]int{}
	for started := time.Now(); ; {
		batch := c.queue.take(ctx, c.members.count)
		if batch == nil {
			return nil
		}
		err := c.commitFitted(ctx, batch)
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

// commitFitted commits the epochs, in smaller batches if it must. A transaction with a refused
// batch was never asked to commit, so the same epochs can go into another, and no work is done again.
func (c *committer) commitFitted(ctx context.Context, batch []*epoch) error {
	for {
		err := c.commitOwned(ctx, batch)
		if !errors.Is(err, conn.ErrResend) {
			return err
		}
		c.log.Info("writing a transaction again", "cause", err)
		if err := c.connect(ctx, c.clients); err != nil {
			return err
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
	sizes := map[int]int{}
	ends, err := c.commit(bounded, batch, sizes)
	if err != nil {
		c.abort(ctx)
		if conn.IsPermanent(err) || errors.Is(err, conn.ErrResend) {
			return err
		}
		return &retriableError{error: fmt.Errorf("committing: %w", err), timedOut: time.Since(started) >= c.timeout, written: c.written, unwritten: sizes}
	}
	c.committed(batch, time.Since(started))
	for _, e := range batch {
		c.written[e.lease.slot] += sizes[e.lease.slot]
		e.records.recycle()
		e.committed <- ends[int32(e.lease.slot)]
	}
	return nil
}

// commit notes in sizes how many bytes each slot has in the transaction.
func (c *committer) commit(ctx context.Context, batch []*epoch, sizes map[int]int) (changelogEnds map[int32]int64, err error) {
	if err := c.client.BeginTransaction(); err != nil {
		return nil, err
	}
	if changelogEnds, err = c.produce(ctx, batch, sizes); err != nil {
		return nil, err
	}
	if err := c.fence(ctx, batch); err != nil {
		return nil, err
	}
	return changelogEnds, c.client.EndTransaction(ctx, kgo.TryCommit)
}

// produce writes the records of the epochs. Each has at least one, its slot's
// position, without which franz-go would not send the commit.
func (c *committer) produce(ctx context.Context, batch []*epoch, sizes map[int]int) (map[int32]int64, error) {
	// The client reports the records that it has written one at a time, and all before a flush succeeds.
	ends := map[int32]int64{}
	sender := c.users.batching.NewSender(ctx, c.client, func() error { return c.client.Flush(ctx) }, func(r *kgo.Record, err error) {
		if err != nil {
			return
		}
		if r.Topic == c.topics.State.Name {
			ends[r.Partition] = r.Offset + 1
		}
		freeRecord(r)
	})
	// Records carry the wall clock unless the user set a time. An old event time would let retention delete them unread.
	now := time.Now()
	for _, e := range batch {
		size := 0
		err := e.records.each(func(r *kgo.Record) {
			if r.Timestamp.IsZero() {
				r.Timestamp = now
			}
			size += sender.Send(r)
		})
		if err != nil {
			return nil, err
		}
		sizes[e.lease.slot] = size
	}
	err := sender.Finish(ctx)
	if refusal, ok := errors.AsType[*conn.Refusal](err); ok {
		return nil, c.users.explain(refusal)
	} else if err != nil {
		return nil, err
	}
	return ends, nil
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
