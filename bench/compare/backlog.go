//go:build linux

package main

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// backlog measures how fast a warm application clears input that appears all at once.
func backlog(p program, generate func() feed) func() measurer {
	return onKafka(p, generate, func(ctx context.Context, t *trial) (run, error) {
		measured := &t.feed[1]
		// The open transaction hides the input, so writing it takes no CPU from the measured phase.
		gate, err := t.producer(kgo.TransactionalID(t.topic("gate")), kgo.TransactionTimeout(15*time.Minute))
		if err != nil {
			return run{}, err
		}
		defer gate.Close()
		if err := gate.BeginTransaction(); err != nil {
			return run{}, err
		}
		if err := t.write(ctx, gate, measured, nil); err != nil {
			return run{}, err
		}
		if err := t.warmUp(ctx); err != nil {
			return run{}, err
		}
		start, err := t.sample(ctx)
		if err != nil {
			return run{}, err
		}
		if err := gate.EndTransaction(ctx, kgo.TryCommit); err != nil {
			return run{}, err
		}
		end, err := t.await(ctx, measured)
		return end.since(start, measured.events), err
	})
}
