package sim

import (
	"context"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/engine/seek"
)

// Committed returns what Kafka holds of the application.
func (c *Cluster) Committed() migrate.Source { return committed{c} }

// Seek ends every slot's process, and commits the changes that change makes to what they have committed.
func (c *Cluster) Seek(ctx context.Context, change func(*seek.Application) error) error {
	if err := c.Close(ctx); err != nil {
		return err
	}
	app, err := seek.Load(committed{c}, c.Config.Slots)
	if err == nil {
		err = change(app)
	}
	var t transaction
	if err == nil {
		err = app.Write(&t)
	}
	if err != nil {
		return err
	}
	for i, position := range app.InboxPositions() {
		r := c.replicas[i]
		if position != r.position && position == int64(len(r.inbox)) {
			r.position, r.unread = position, 0
		}
		r.progress = nil
		clear(r.told)
	}
	for _, change := range t.changes {
		r := c.replicas[change.slot]
		r.changelog = append(r.changelog, change.Entry)
	}
	for _, s := range t.records {
		c.replicas[s.to].receive(s.record)
	}
	return nil
}
