package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fence adds a group offset for every slot to the transaction, moved or not.
//
// Kafka refuses them from a member that has been evicted, which keeps a process
// that has lost its slots from committing. If it accepts them, a slot's next
// owner waits for the transaction's outcome before it restores.
func (c *committer) fence(ctx context.Context, batch []*epoch) error {
	producer, producerEpoch, err := c.client.ProducerID(ctx)
	if err != nil {
		return err
	}
	req := kmsg.NewPtrTxnOffsetCommitRequest()
	req.TransactionalID, req.Group = c.transactionID, c.ApplicationID
	req.ProducerID, req.ProducerEpoch = producer, producerEpoch
	var leases []*lease
	for _, e := range batch {
		leases = append(leases, e.lease)
		addOffset(req, c.topics.shuffle, e.lease.slot, e.Position)
		for id, t := range c.users.local { // These are only for lag tools.
			for _, at := range e.Sources[id] {
				addOffset(req, t, int(at.Partition), at.Offset)
			}
		}
	}

	if !c.implicitAdd {
		if err := c.addGroup(ctx, req); err != nil {
			return err
		}
	}
	staleGenerations := 0
	err = retry(ctx, func() (_ bool, err error) {
		if req.MemberID, req.Generation, err = c.members.generation(leases); err != nil {
			return true, err
		}
		err = c.commitOffsets(ctx, req)
		if errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress) {
			// A rebalance is under way, which the leases may well outlast.
			staleGenerations++
			return staleGenerations > 10, err
		}
		return !busy(err), err
	})
	if err != nil {
		return fmt.Errorf("committing the offsets of group %q: %w", c.ApplicationID, err)
	}
	return nil
}

func busy(err error) bool {
	return errors.Is(err, kerr.ConcurrentTransactions) || kerr.IsRetriable(err)
}

func addOffset(req *kmsg.TxnOffsetCommitRequest, t topic, partition int, offset int64) {
	p := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	p.Partition, p.Offset = int32(partition), offset
	for i := range req.Topics {
		if req.Topics[i].Topic == t.name {
			// Two reads of one topic share an offset, and the slower one's is the lag that matters.
			for j, other := range req.Topics[i].Partitions {
				if other.Partition == p.Partition {
					req.Topics[i].Partitions[j].Offset = min(other.Offset, offset)
					return
				}
			}
			req.Topics[i].Partitions = append(req.Topics[i].Partitions, p)
			return
		}
	}
	req.Topics = append(req.Topics, kmsg.TxnOffsetCommitRequestTopic{
		Topic: t.name, TopicID: t.id, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{p},
	})
}

func (c *committer) addGroup(ctx context.Context, commit *kmsg.TxnOffsetCommitRequest) error {
	req := kmsg.NewPtrAddOffsetsToTxnRequest()
	req.TransactionalID, req.Group = commit.TransactionalID, commit.Group
	req.ProducerID, req.ProducerEpoch = commit.ProducerID, commit.ProducerEpoch
	return retry(ctx, func() (bool, error) {
		resp, err := req.RequestWith(ctx, c.client)
		if err == nil {
			err = kerr.ErrorForCode(resp.ErrorCode)
		}
		return !busy(err), err
	})
}

func (c *committer) commitOffsets(ctx context.Context, req *kmsg.TxnOffsetCommitRequest) error {
	resp, err := req.RequestWith(ctx, c.client)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return err
			}
		}
	}
	return nil
}
