package admin

import (
	"context"
	"errors"
	"maps"

	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/wire"
)

// changelog reads that of one slot from its end, where a stopped application has its last words.
type changelog struct {
	topic  *scan.Topic
	slot   int32
	unread scan.Span
	// stride is how many offsets the next step back takes.
	stride int64
	// found has the latest values of the entries that are wanted. A deleted one is nil.
	wanted func(key []byte) bool
	found  map[string][]byte
}

func (c *changelog) more() bool { return c.unread.Start < c.unread.End }

func (c *changelog) latest(ctx context.Context, key string) ([]byte, error) {
	for {
		if value, ok := c.found[key]; ok || !c.more() {
			return value, nil
		}
		if err := c.stepBack(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *changelog) stepBack(ctx context.Context) error {
	c.stride = max(4*c.stride, 256)
	step := scan.Span{Start: max(c.unread.End-c.stride, c.unread.Start), End: c.unread.End}
	c.unread.End = step.Start
	return c.read(ctx, step)
}

func (c *changelog) read(ctx context.Context, span scan.Span) error {
	older := map[string][]byte{}
	for span.Start < span.End {
		records, beyond, err := c.topic.Head(ctx, c.slot, span)
		if err != nil {
			return err
		}
		if len(records) == 0 && beyond > 0 {
			return errors.New("the broker does not yet serve all of its changelog; run the command again")
		}
		for _, r := range records {
			if c.wanted(r.Key) {
				if older[string(r.Key)], err = wire.ParseChange(r.Key, r.Value); err != nil {
					return err
				}
			}
		}
		span.Start = span.End - beyond
	}
	maps.Copy(older, c.found)
	c.found = older
	return nil
}
