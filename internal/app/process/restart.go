package process

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/state"
)

// runSessions returns the job's metrics if it has finished, and nil if ctx has stopped it.
func (p *process) runSessions(ctx context.Context) (metric.Set, error) {
	p.users.warn(p.log)
	retry := policy.NewRetry(policy.Limits{Budget: policy.EpochBudget(p.topics.Slots()), Timeout: p.opts.TransactionTimeout})
	for {
		commits, started := p.commits.Load(), time.Now()
		metrics, err := p.runSession(ctx, retry.Limits(), retry.Hold())
		if err == nil {
			return metrics, nil
		}
		failure := policy.Failure{
			Cause: causeOf(err), Started: started, Ended: time.Now(), Committed: p.commits.Load() > commits, Losses: p.losses.most(),
		}
		if commit, ok := errors.AsType[*retriableError](err); ok {
			failure.Written, failure.Unwritten = commit.written, commit.unwritten
		}
		var decision policy.Decision
		retry, decision = retry.After(failure)
		switch decision.Verdict {
		case policy.Fail:
			return metrics, err
		case policy.GiveUp:
			return nil, fmt.Errorf("giving up after %d attempts: %w", decision.Attempts, err)
		case policy.Rebuild:
			damage, _ := errors.AsType[*state.DamageError](err)
			if err := p.disk.Discard(damage); err != nil {
				return nil, fmt.Errorf("rebuilding the local store: %w", err)
			}
		case policy.Restart:
			if err := p.backOff(ctx, err, decision.Attempts); err != nil || closed(ctx.Done()) {
				return nil, err
			}
		}
	}
}

// backOff waits before a new session, unless ctx ends. Its error is a reason not to begin one.
func (p *process) backOff(ctx context.Context, cause error, attempts int) error {
	if closed(ctx.Done()) {
		return nil
	}
	if err := p.users.checkSinks(ctx, p.client); err != nil {
		return err
	}
	p.job.Monitor.Aborted(cause)
	p.log.Warn("going back to the last commit", "cause", cause)
	select {
	case <-ctx.Done():
	case <-time.After(conn.Backoff(attempts - 1)):
	}
	return nil
}

// committed hears of every transaction, before its slots do.
func (p *process) committed(batch []*epoch, took time.Duration) {
	p.commits.Add(1)
	p.job.Monitor.Transaction(took)
	for _, e := range batch {
		p.trimmer.consumed(e.lease.slot, e.Position)
		p.trimOrders(e)
	}
}
