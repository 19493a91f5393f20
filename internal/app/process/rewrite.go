package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/kafka/conn"
)

// migrator stands in the place of a copy's id in the transactional id of whoever has the application to itself.
// It is the same for all, so that each ends what the one before has left open.
const migrator = "migration"

// longestRewrite is what brokers allow a transaction by default, as transaction.max.timeout.ms.
const longestRewrite = 15 * time.Minute

// openProducer takes the longest time-out that the brokers allow.
func (a *stoppedApp) openProducer() (*committer, error) {
	id := a.opts.ApplicationID
	c := &committer{
		group: id, transactionID: id + "-" + migrator, timeout: max(cmp.Or(a.longest, longestRewrite), a.opts.TransactionTimeout),
		topics: a.topics, users: userTopics{batching: new(conn.Batching)}, log: a.log,
	}
	for {
		err := c.connect(a.ctx, a.clients)
		if !errors.Is(err, kerr.InvalidTransactionTimeout) || c.timeout <= a.opts.TransactionTimeout {
			return c, err
		}
		c.timeout = max(c.timeout/3, a.opts.TransactionTimeout)
	}
}

// rewrite commits all that write gives its writer, or nothing. It may call write again.
func (a *stoppedApp) rewrite(write func(migrate.Writer) error) error {
	c, err := a.openProducer()
	if err != nil {
		return err
	}
	defer func() { c.client.Close() }()
	for {
		started := time.Now()
		err := a.transact(c, write)
		if err == nil {
			return nil
		}
		c.abort(a.ctx)
		switch {
		case time.Since(started) >= c.timeout && a.longest != 0:
			return fmt.Errorf("the transaction has taken more than the %v that it may: %w", c.timeout, err)
		case time.Since(started) >= c.timeout:
			return fmt.Errorf("rewriting the state, which is unchanged, has taken more than the %v that a transaction may: "+
				"raise the brokers' transaction.max.timeout.ms, and --weir_transaction_timeout for this start", c.timeout)
		case !errors.Is(err, conn.ErrResend):
			return err
		}
		if err := c.connect(a.ctx, a.clients); err != nil {
			return err
		}
	}
}

func (a *stoppedApp) transact(c *committer, write func(migrate.Writer) error) error {
	ctx, cancel := context.WithTimeout(a.ctx, c.timeout)
	defer cancel()
	if err := c.client.BeginTransaction(); err != nil {
		return fromKafka(err)
	}
	w := &topicWriter{ctx: ctx, state: a.topics.State.Name, shuffle: a.topics.Shuffle.Name, now: time.Now()}
	w.sender = c.users.batching.NewSender(ctx, c.client, func() error { return c.client.Flush(ctx) }, w.done)
	writeErr := write(w)
	err := w.sender.Finish(ctx)
	if refusal, ok := errors.AsType[*conn.Refusal](err); ok {
		return fromKafka(c.users.explain(refusal))
	} else if errors.Is(err, conn.ErrResend) {
		return err
	} else if err == nil && writeErr != nil {
		return writeErr
	}
	if err == nil {
		err = a.fence(ctx, c)
	}
	if err == nil {
		err = c.client.EndTransaction(ctx, kgo.TryCommit)
	}
	return fromKafka(err)
}

// fence adds an offset for every inbox, which Kafka refuses unless the lock is still held. A slot's owner waits for such offsets before it restores.
func (a *stoppedApp) fence(ctx context.Context, c *committer) (err error) {
	req := kmsg.NewPtrTxnOffsetCommitRequest()
	req.TransactionalID, req.Group = c.transactionID, c.group
	if req.ProducerID, req.ProducerEpoch, err = c.client.ProducerID(ctx); err != nil {
		return err
	}
	for slot, offset := range a.positions {
		addOffset(req, a.topics.Shuffle, engine.Position{Partition: int32(slot), Offset: offset}, cmp.Or(a.reports[slot], briefReport(slot)))
	}
	for _, o := range a.sources {
		addOffset(req, o.topic, o.Position, briefReport(o.slot))
	}
	if !c.implicitAdd {
		if err := c.addGroup(ctx, req); err != nil {
			return err
		}
	}
	return conn.Retry(ctx, func() (_ bool, err error) {
		if req.MemberID, req.Generation, err = a.lock.generation(); err != nil {
			return true, err
		}
		refused, err := c.commitOffsets(ctx, req)
		for topic, cause := range refused {
			err = cmp.Or(err, fmt.Errorf("committing the group's offsets for topic %s: %w", topic, cause))
		}
		if errors.Is(err, kerr.OffsetMetadataTooLarge) && shrinkReports(req, a.topics.Shuffle.Name) {
			return false, err
		}
		return !busy(err) && !errors.Is(err, kerr.IllegalGeneration) && !errors.Is(err, kerr.RebalanceInProgress), err
	})
}

// topicWriter is the migrate.Writer of a transaction.
type topicWriter struct {
	ctx            context.Context
	sender         *conn.Sender
	state, shuffle string
	now            time.Time
	// block is room for the bytes of the next records.
	block  []byte
	failed atomic.Bool
}

func (w *topicWriter) copyOf(parts ...[]byte) []byte {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > cap(w.block)-len(w.block) {
		w.block = make([]byte, 0, max(size, blockSize))
	}
	start := len(w.block)
	for _, part := range parts {
		w.block = append(w.block, part...)
	}
	return w.block[start:len(w.block):len(w.block)]
}

func (w *topicWriter) send(topic string, slot int, key, value []byte) {
	r := newRecord()
	r.Topic, r.Partition, r.Key, r.Value, r.Timestamp = topic, int32(slot), key, value, w.now
	w.sender.Send(r)
}

// Set implements migrate.Writer.
func (w *topicWriter) Set(slot int, key, value []byte) {
	if value != nil {
		value = w.copyOf(changeHeader, value)
	}
	w.send(w.state, slot, w.copyOf(key), value)
}

// Send implements migrate.Writer.
func (w *topicWriter) Send(slot int, record []byte) { w.send(w.shuffle, slot, nil, w.copyOf(record)) }

func (w *topicWriter) done(r *kgo.Record, err error) {
	if err != nil {
		w.failed.Store(true)
		return
	}
	freeRecord(r)
}

var errNotWritten = &retriableError{error: errors.New("a record was not written")}

// Err implements migrate.Writer. The sender has the cause.
func (w *topicWriter) Err() error {
	if w.failed.Load() || closed(w.ctx.Done()) {
		return errNotWritten
	}
	return nil
}
