package replay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// transactionTimeout is also how long a killed run can hold up the readers of its destinations.
const transactionTimeout = 20 * time.Second

// ErrFenced says that this run has lost its transactional id.
var ErrFenced = errors.New("another replay with the same ledger has started, or a resume or a discard has, or a transaction timed out")

// sender holds the transactional id. After its first error it must not be used,
// for the client would take the id back without the ledger being read again.
type sender struct {
	client   *kgo.Client
	batching *conn.Batching
	close    func()
}

var remedies = conn.Remedies{
	NullKey:   "choose another with --to",
	Timestamp: "leave --keep-timestamps out",
	Size:      "choose another topic with --to",
}

// takeID fences every earlier holder of the id, and has the broker settle its last transaction.
func takeID(ctx context.Context, connect Connect, id string, batching *conn.Batching) (*sender, error) {
	client, err := connect(ctx,
		kgo.TransactionalID(id), kgo.TransactionTimeout(transactionTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), batching.Option(),
	)
	if err != nil {
		return nil, err
	}
	if _, _, err := client.ProducerID(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("taking the transactional id %s: %w", id, explain(err))
	}
	return &sender{client, batching, sync.OnceFunc(client.Close)}, nil
}

// commit writes the records in one transaction. It outlives ctx, so that an
// interrupt leaves no transaction open.
func (s *sender) commit(ctx context.Context, records []*kgo.Record) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*transactionTimeout)
	defer cancel()
	// The client holds on to a record whose fate it does not know, whatever its context says.
	defer context.AfterFunc(ctx, s.close)()

	if err := s.client.BeginTransaction(); err != nil {
		return fmt.Errorf("beginning a transaction: %w", explain(err))
	}
	attempt := s.batching.NewSender(ctx, s.client, func() error { return s.client.Flush(ctx) }, func(*kgo.Record, error) {})
	for _, r := range records {
		attempt.Send(r)
	}
	if err := attempt.Finish(ctx); err != nil {
		if !errors.Is(explain(err), ErrFenced) {
			// This only spares readers the time-out, so its own failure changes nothing.
			_ = s.client.EndTransaction(ctx, kgo.TryAbort)
		}
		if refusal, ok := errors.AsType[*conn.Refusal](err); ok {
			return fmt.Errorf("writing to topic %s: %w", refusal.Topic, explain(refusal.Explain(remedies)))
		}
		return fmt.Errorf("writing a transaction: %w", explain(err))
	}
	if err := s.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("committing a transaction: %w", explain(err))
	}
	return nil
}

func explain(err error) error {
	switch {
	case errors.Is(err, kerr.ProducerFenced), errors.Is(err, kerr.InvalidProducerEpoch), errors.Is(err, kerr.InvalidTxnState):
		return ErrFenced
	case errors.Is(err, kgo.ErrClientClosed), errors.Is(err, context.DeadlineExceeded):
		return errors.New("the broker did not answer in time")
	}
	return err
}
