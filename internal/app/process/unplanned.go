package process

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

// Access is how a process that has no pipeline reaches an application.
type Access struct {
	// Options must be complete.
	Options config.Options
	Cluster spec.Cluster
	// Progress, if not nil, hears how many offsets of a slot's changelog have been read.
	Progress func(slot int, done, total int64)
}

// with calls use with a process that runs no slot.
func (a Access) with(ctx context.Context, disk *state.Disk, use func(*process) error) (err error) {
	p := newProcess(Job{Plan: &plan.Plan{}}, a.Options, a.Cluster, disk)
	if p.client, err = p.clients.connect(ctx); err != nil {
		return err
	}
	defer p.client.Close()
	return use(p)
}

// lookUpTopics is findTopics that creates none.
func (p *process) lookUpTopics(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var found bool
	if p.topics, found, err = admin.FindTopics(ctx, p.client, p.opts.ApplicationID); !found && err == nil {
		err = fmt.Errorf("application %s lacks an internal topic, and has committed nothing", p.opts.ApplicationID)
	}
	return err
}

// ReadState lends what an application has committed, and its number of slots. It
// joins no group and writes nothing to Kafka. The disk must be its own, and gets each slot that is read.
func (a Access) ReadState(ctx context.Context, disk *state.Disk, read func(source migrate.Source, slots int) error) error {
	return a.with(ctx, disk, func(p *process) error {
		if err := p.lookUpTopics(ctx); err != nil {
			return err
		}
		app := p.stored(ctx)
		app.restoring = a.Progress
		return read(app, p.topics.Slots())
	})
}
