package main

import (
	"context"
	"fmt"
	"slices"
	"syscall"

	"github.com/weirstream/weir/internal/wire"
)

// owners returns each member's slots as the group's coordinator has them, or nil while the group is changing.
func (j *job) owners(ctx context.Context) map[string][]int32 {
	groups, err := j.kafka.admin.DescribeGroups(ctx, j.app)
	if err != nil {
		_ = j.kafka.client.Ping(ctx) // Only a new list of brokers makes the client forget a dead coordinator.
	}
	if err != nil || groups[j.app].State != "Stable" {
		return nil
	}
	owners, assigned := map[string][]int32{}, 0
	for _, m := range groups[j.app].Members {
		owners[m.MemberID] = nil
		if a, ok := m.Assigned.AsConsumer(); ok && len(a.Topics) == 1 {
			owners[m.MemberID] = a.Topics[0].Partitions
			assigned += len(a.Topics[0].Partitions)
		}
	}
	if assigned != j.version.slots {
		return nil
	}
	return owners
}

// awaitOwners waits until exactly these workers share the slots.
func (j *job) awaitOwners(ctx context.Context, workers ...*worker) error {
	if len(workers) > j.version.slots {
		return fmt.Errorf("the suite has started %d workers, which cannot each have one of %d slots", len(workers), j.version.slots)
	}
	return await(ctx, "the group to share the slots out", stallLimit, func() bool {
		owners := j.owners(ctx)
		return len(owners) == len(workers) && !slices.ContainsFunc(workers, func(w *worker) bool { return len(owners[w.Member()]) == 0 })
	})
}

// victim chooses the worker that a fault is for. While the slots relay, two of every three have the hub, and the third does not.
func (j *job) victim(ctx context.Context) *worker {
	if !j.version.relays() {
		return j.anyWorker()
	}
	wantsHub, chosen := j.victims%3 != 2, -1
	j.victims++
	err := awaitEvidence(ctx, "the hub's owner", func() bool {
		if owners := j.owners(ctx); owners != nil {
			chosen = slices.IndexFunc(j.workers, func(w *worker) bool { return slices.Contains(owners[w.Member()], wire.Hub) == wantsHub })
		}
		return chosen >= 0
	})
	if err != nil { // The fault is as good for any worker, and does not count as one for the hub.
		return j.anyWorker()
	}
	j.struckHub = j.struckHub || wantsHub
	return j.workers[chosen]
}

func (j *job) others(w *worker) []*worker {
	return slices.DeleteFunc(slices.Clone(j.workers), func(other *worker) bool { return other == w })
}

// awaitOutput waits until every slot has put out a result of input that is not written yet.
func (j *job) awaitOutput(ctx context.Context) error {
	return await(ctx, "new output from every slot", stallLimit, j.subject.progress())
}

// scale starts or stops workers, and waits until they all work.
func (j *job) scale(ctx context.Context, n int) (err error) {
	for len(j.workers) < n && err == nil {
		_, err = j.start()
	}
	for len(j.workers) > n && err == nil {
		err = j.end(ctx, j.anyWorker(), syscall.SIGTERM)
	}
	if err == nil {
		err = j.awaitOwners(ctx, j.workers...)
	}
	if err == nil {
		err = j.awaitOutput(ctx)
	}
	return err
}

// settle undoes what is left of a fault, and waits until the pipeline has caught up with its input, and relays if it should.
func (j *job) settle(ctx context.Context) error {
	j.subject.resume()
	for _, w := range j.workers {
		w.LoseCommitReply(0)
		w.Hold(0)
		w.signal(syscall.SIGCONT)
	}
	defer j.closeProxies()
	if err := j.scale(ctx, usualWorkers); err != nil || !j.version.relays() {
		return err
	}
	return j.awaitRelaying(ctx)
}
