package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Change is a deploy: another pipeline, or another number of slots.
type Change struct {
	Plan   *plan.Plan
	Slots  int
	Orders migrate.Orders
}

// Deploy ends every slot's process, and migrates what they have committed. After a migrate.Refusal they go on as they were.
func (c *Cluster) Deploy(ctx context.Context, to Change) (migrate.Report, error) {
	if err := c.Close(ctx); err != nil {
		return migrate.Report{}, err
	}
	for i := len(c.partitions); i < to.Slots; i++ {
		c.partitions = append(c.partitions, newReplica(c, i))
	}
	m, err := migrate.Survey(committed{c}, c.Config.Slots, migrate.NewTarget(to.Plan, to.Slots), to.Orders)
	if err != nil {
		return migrate.Report{}, err
	}
	if m.Needed {
		var t transaction
		if err := m.Write(migrate.Output{Writer: &t, Scratch: &state.Memory{}}); err != nil {
			return m.Report, err
		}
		c.commitMigration(&t, to.Slots)
	}
	c.Config.Plan, c.Config.Slots, c.replicas = to.Plan, to.Slots, c.partitions[:to.Slots]
	for _, r := range c.partitions {
		r.progress, r.result = nil, nil // That is by the position of an operator in the old plan.
	}
	return m.Report, c.checkRetired()
}

func (c *Cluster) commitMigration(t *transaction, slots int) {
	for _, r := range c.partitions[:max(slots, len(c.replicas))] {
		r.position, r.unread, r.metrics = int64(len(r.inbox)), 0, nil
		clear(r.told)
	}
	for _, change := range t.changes {
		r := c.partitions[change.slot]
		r.changelog = append(r.changelog, change.Entry)
	}
	for _, s := range t.records {
		c.partitions[s.to].receive(s.record)
	}
	c.Migrations++
}

// checkRetired fails if a slot that was given up has more than its manifest left.
func (c *Cluster) checkRetired() error {
	for _, r := range c.partitions[len(c.replicas):] {
		for key := range r.entries() {
			if key != string(wire.ManifestKey()) {
				return fmt.Errorf("slot %d is given up, and still has %q", r.index, key)
			}
		}
	}
	return nil
}

// deployAsFault makes the change that the Config has for this moment. A refusal is no error.
func (c *Cluster) deployAsFault(ctx context.Context) error {
	c.disturbed = max(c.disturbed, c.Now)
	_, err := c.Deploy(ctx, c.Config.Deploys(c, c.rand))
	if _, refused := errors.AsType[*migrate.Refusal](err); refused {
		c.Refused++
		return nil
	}
	return err
}

// committed is the migrate.Source of a cluster.
type committed struct{ *Cluster }

func (c committed) Read(slot int, read func(migrate.Store) error) error {
	var store state.Memory
	if err := store.Write(c.partitions[slot].changelog, 0); err != nil {
		return err
	}
	return read(&store)
}

func (c committed) Inbox(slot int, from int64, visit func([]byte) error) error {
	for _, record := range c.partitions[slot].inbox[from:] {
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}

func (c committed) InboxEnd(slot int) int64 { return int64(len(c.partitions[slot].inbox)) }

// transaction is a migrate.Writer.
type transaction struct {
	changes []slotChange
	records []sent
}

type slotChange struct {
	slot int
	state.Entry
}

func (t *transaction) Set(slot int, key, value []byte) {
	t.changes = append(t.changes, slotChange{slot, state.Entry{Key: bytes.Clone(key), Value: bytes.Clone(value)}})
}

func (t *transaction) Send(slot int, record []byte) {
	t.records = append(t.records, sent{slot, bytes.Clone(record)})
}

func (*transaction) Err() error { return nil }
