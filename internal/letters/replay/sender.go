package replay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// transactionTimeout is also how long a killed replay can hold up the readers of its destinations.
const transactionTimeout = 20 * time.Second

// ErrFenced says that this replay has lost its transactional id.
var ErrFenced = errors.New("another replay with the same ledger has started, or a transaction timed out")

// sender holds the transactional id. After its first error it must not be used,
// for the client would take the id back without the ledger being read again.
type sender struct {
	client *kgo.Client
	close  func()
}

// takeID fences every earlier holder of the id, and has the broker settle its last transaction.
func takeID(ctx context.Context, connect Connect, id string, batchLimit func(topic string) int32) (*sender, error) {
	client, err := connect(ctx,
		kgo.TransactionalID(id), kgo.TransactionTimeout(transactionTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytesFn(batchLimit),
	)
	if err != nil {
		return nil, err
	}
	if _, _, err := client.ProducerID(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("taking the transactional id %s: %w", id, explain(err))
	}
	return &sender{client, sync.OnceFunc(client.Close)}, nil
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
	for _, result := range s.client.ProduceSync(ctx, records...) {
		if result.Err != nil {
			err := explain(result.Err)
			if !errors.Is(err, ErrFenced) {
				// This only spares readers the time-out, so its own failure changes nothing.
				_ = s.client.EndTransaction(ctx, kgo.TryAbort)
			}
			return fmt.Errorf("writing to topic %s: %w", result.Record.Topic, err)
		}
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
