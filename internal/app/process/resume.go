package process

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// findResumeTopic creates the topic if the pipeline has a resumable step. Its position then goes to the group like a source's.
func (p *process) findResumeTopic(ctx context.Context) (err error) {
	if op, _ := p.job.Plan.Resumes(); op != nil {
		p.users.local[op.ID] = true
		_, err = admin.EnsureResumeTopic(ctx, p.client, p.opts.ApplicationID, p.opts.ReplicationFactor)
	}
	return err
}

// announceEntries tells `weir dlq resume` which steps there are, if this slot is the one that reads its orders.
// So during a deploy the catalog is that of the program which has them, whichever copy has started last.
func (c *workerConfig) announceEntries(ctx context.Context, slot *engine.Slot) error {
	_, resumes := c.engine.Plan.Resumes()
	for _, source := range slot.Sources() {
		if source.Read.Resumes && source.Owns(source.Read.Topic, spec.OrdersPartition) {
			return fromKafka(c.clients.publishCatalog(ctx, resumes.Catalog))
		}
	}
	return nil
}

// withdrawEntries follows a migration, which is the only way for an application to lose its last resumable step.
func (p *process) withdrawEntries(ctx context.Context) {
	if op, _ := p.job.Plan.Resumes(); op != nil {
		return
	}
	// Mostly there is no such topic, or no right to ask.
	if catalog, _ := admin.ReadCatalog(ctx, p.client, p.opts.ApplicationID); len(catalog) > 0 {
		if err := p.clients.publishCatalog(ctx, nil); err != nil {
			p.log.Warn("`weir dlq resume` will not know that no step is resumable any more; delete the application's resume topic", "cause", err)
		}
	}
}

// forgetOrders deletes the orders that were read if no step is resumable any more.
// The position goes with the source, so a later build with resumable steps would read them again.
func (a *stoppedApp) forgetOrders(ctx context.Context, unread []string, offsets kadm.OffsetResponses) {
	topic := admin.ResumeTopic(a.opts.ApplicationID)
	if read, ok := offsets.Lookup(topic, spec.OrdersPartition); ok && read.Err == nil && read.At > 0 && slices.Contains(unread, topic) {
		orders := newTrimmer(a.client, topic, a.log)
		orders.consumed(spec.OrdersPartition, read.At)
		orders.trim(ctx)
	}
}

func (c clients) publishCatalog(ctx context.Context, catalog resume.Catalog) error {
	client, err := c.open(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	// The client holds on to a record whose fate it does not know, whatever its context says.
	defer context.AfterFunc(ctx, client.Close)()
	return admin.PublishCatalog(ctx, client, c.applicationID, catalog)
}

// trimOrders has the resume topic's records deleted once an epoch that has read them is committed.
func (p *process) trimOrders(e *epoch) {
	if op, _ := p.job.Plan.Resumes(); op != nil {
		for _, at := range e.Sources[op.ID] {
			if p.ordersRead.Swap(at.Offset) != at.Offset {
				p.orders.consumed(int(at.Partition), at.Offset)
			}
		}
	}
}
