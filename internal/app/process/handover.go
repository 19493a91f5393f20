package process

import (
	"context"
	"math"
	"sync"

	"github.com/weirstream/weir/internal/wire"
)

// join makes the process a member of the group of those that have the manifest. It follows no slot until keepFollowing runs.
func (p *process) join(manifest wire.Manifest) (err error) {
	changelog := changelogOf(p.topics, math.MaxInt64)
	stored := func() map[int]int64 {
		offsets, err := p.disk.Offsets(changelog)
		if err != nil {
			p.log.Debug("joining the group as if the local store were empty", "cause", err) // Whoever opens it will meet the same.
		}
		return offsets
	}
	p.follows = newFollows(p.disk.ID, p.opts.Standbys, stored, p.job.Monitor, p.log)
	b := &balancer{name: protocolName(manifest), topic: p.topics.Shuffle.Name, slots: p.topics.Slots(), copy: p.follows}
	p.mayRelay, p.mixed = b.mayRelay, b.mixed
	p.members, err = join(p.clients, p.topics, b, p.opts.SessionTimeout, p.follows)
	return err
}

// keepFollowing does what the group's leader asks besides running slots, until ctx ends. Every follower has closed its store by the time that it returns.
func (p *process) keepFollowing(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	start := func(who string, work func() error) {
		running.Go(func() {
			if err := guarded(who, work); err != nil {
				p.members.fail(err)
			}
		})
	}
	for stops := map[*follow]context.CancelFunc{}; ; {
		followed, gone, rejoin := p.follows.due()
		for _, id := range gone {
			start("the end of a dead copy's transaction", func() error {
				p.abortTransactionOf(ctx, id)
				return nil
			})
		}
		for at, stop := range stops {
			if !followed[at] {
				stop()
				delete(stops, at)
			}
		}
		for at := range followed {
			if stops[at] == nil {
				var following context.Context
				following, stops[at] = context.WithCancel(ctx)
				f := p.newFollower(at)
				start("a slot's follower", func() error { return f.run(following) })
			}
		}
		p.clients.memory.follow(len(followed))
		if rejoin {
			p.members.client.ForceRebalance()
		}
		select {
		case <-ctx.Done():
			return
		case <-p.follows.changed:
		}
	}
}

func (p *process) newFollower(at *follow) *follower {
	return &follower{
		partitions: p.partitions(at.Slot),
		disk:       p.disk, report: func(unread int64, caughtUp bool) { p.follows.reached(at, unread, caughtUp) },
		restored: p.job.Monitor.FollowerRestored, damaged: p.members.fail,
	}
}
