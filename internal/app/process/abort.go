package process

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// abortTransactionOf ends the open transaction, if there is one, of a copy that is no longer in the group.
// Its slots' next owners and all readers would otherwise wait for the transaction's time-out.
//
// It takes the copy's transactional id, as that copy's own restart would. A copy that is
// still alive then fails one commit, and goes back to what Kafka holds as after any other.
func (p *process) abortTransactionOf(ctx context.Context, copyID string) {
	id := p.opts.ApplicationID + "-" + copyID
	bounded, cancel := context.WithTimeout(ctx, p.opts.TransactionTimeout)
	defer cancel()
	open := false
	err := conn.Retry(bounded, func() (bool, error) {
		all, err := kadm.NewClient(p.client).DescribeTransactions(bounded, id)
		if err == nil {
			open, err = all[id].State == "Ongoing", all[id].Err
		}
		if open {
			req := kmsg.NewPtrInitProducerIDRequest()
			req.TransactionalID, req.TransactionTimeoutMillis = &id, int32(p.opts.TransactionTimeout.Milliseconds())
			var resp *kmsg.InitProducerIDResponse
			// A broker that has begun the abort answers that the transaction is still in the way.
			if resp, err = req.RequestWith(bounded, p.client); err == nil && resp.ErrorCode != kerr.ConcurrentTransactions.Code {
				err = kerr.ErrorForCode(resp.ErrorCode)
			}
		}
		return !kerr.IsRetriable(err), err
	})
	switch {
	case errors.Is(err, kerr.TransactionalIDNotFound) || closed(ctx.Done()):
	case err != nil:
		p.log.Warn("cannot end the transaction of a copy that has gone; if it has left one open, its slots wait for the time-out", "transactional_id", id, "cause", err)
	case open:
		p.log.Info("aborted the open transaction of a copy that has gone", "transactional_id", id)
	}
}
