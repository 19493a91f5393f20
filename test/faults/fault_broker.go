package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
)

// outage is the death of a broker.
type outage struct {
	// newWorkers is how many workers start while the cluster still lists the dead broker.
	newWorkers int
	// hangsUp leaves the broker's port open, as a TCP load balancer would.
	hangsUp bool
}

// inject kills the leader of a changelog or of a coordinator's partition, and
// restarts it only after the workers have gone on without it.
func (o outage) inject(j *job, ctx context.Context) error {
	leading := j.kafka.partitions(ctx, j.topic("state"), "__transaction_state", "__consumer_offsets")
	if len(leading) == 0 {
		return missed("no leader is known")
	}
	node := leading[j.random.IntN(len(leading))].Leader
	if node < 1 {
		return missed("a partition has no leader")
	}
	_, err := j.kafka.script(ctx, "", "kill", fmt.Sprint(node))
	for i := 0; i < o.newWorkers && err == nil; i++ {
		_, err = j.start()
	}
	var refusing []*worker
	if !o.hangsUp {
		refusing = j.workers
	}
	for _, w := range refusing {
		w.Refuse(int(node - 1))
	}
	if err == nil {
		err = j.scale(ctx, len(j.workers))
	}
	if err == nil {
		err = j.awaitPartitions(ctx, "the dead broker to leave every in-sync set", func(p kadm.PartitionDetail) bool {
			return p.Leader > 0 && !slices.Contains(p.ISR, node)
		})
	}
	for _, w := range refusing {
		err = errors.Join(err, w.Reopen(int(node-1)))
	}
	if err == nil {
		_, err = j.kafka.script(ctx, "", "restart", fmt.Sprint(node))
	}
	if err != nil {
		return err
	}
	return j.awaitPartitions(ctx, "the broker to catch up", func(p kadm.PartitionDetail) bool { return len(p.ISR) == nodes })
}

func (j *job) awaitPartitions(ctx context.Context, what string, ready func(kadm.PartitionDetail) bool) error {
	return await(ctx, what, stallLimit, func() bool {
		all := j.kafka.partitions(ctx)
		return len(all) > 0 && !slices.ContainsFunc(all, func(p kadm.PartitionDetail) bool { return !ready(p) })
	})
}

// moveLeaders gives every partition another leader, and so also moves the coordinators of the group and of the transactions.
func (j *job) moveLeaders(ctx context.Context) error {
	var order kadm.AlterPartitionAssignmentsReq
	for _, p := range j.kafka.partitions(ctx) {
		next := (p.Leader+j.random.Int32N(nodes-1))%nodes + 1
		order.Assign(p.Topic, p.Partition, []int32{next, next%nodes + 1, (next+1)%nodes + 1})
	}
	if _, err := j.kafka.admin.AlterPartitionAssignments(ctx, order); err != nil || len(order) == 0 {
		return missed("reordering the replicas: %v", err)
	}
	return awaitEvidence(ctx, "the new leaders", func() bool {
		_, _ = j.kafka.admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, nil) // The leaders themselves show whether it worked.
		all := j.kafka.partitions(ctx)
		return len(all) > 0 && !slices.ContainsFunc(all, func(p kadm.PartitionDetail) bool {
			wanted := order[p.Topic][p.Partition]
			return len(wanted) == 0 || p.Leader != wanted[0]
		})
	})
}

func (j *job) cutConnections(ctx context.Context) error {
	if j.victim(ctx).CutConnections() == 0 {
		return missed("the worker had no connection")
	}
	return nil
}
