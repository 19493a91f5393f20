package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// discoveryInterval is how often a read of many looks for new topics.
const discoveryInterval = 5 * time.Second

var errRecreated = errors.New("it was deleted and created again, so this job's offsets do not apply to it")

// locate finds the leaders, and brings p's cursors up to date with the topics and their partitions.
func (r *reader) locate(ctx context.Context, p *reading) error {
	described, err := r.describe(ctx, p)
	if err != nil {
		return err
	}
	found, known := map[string]located{}, map[string]int{}
	for _, t := range described {
		found[*t.Topic] = located{t.TopicID, conn.LeadersOf(t)}
	}
	for i := range p.Topics {
		t := &p.Topics[i]
		if now, exists := found[t.Name]; exists && (t.is(now.id) || r.src.Topics == nil && t.is([16]byte{})) {
			t.Missing = false
			known[t.Name]++
		} else if err := r.lose(ctx, t, &p.Progress.Cursors[i]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if err := r.extend(ctx, p, name, found[name], known[name]); err != nil {
			return err
		}
	}
	r.fetcher.topics = found
	return nil
}

func (r *reader) describe(ctx context.Context, p *reading) ([]kmsg.MetadataResponseTopic, error) {
	if r.src.Topics == nil {
		t, err := conn.Metadata(ctx, r.fetcher.client, r.src.Topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			err = errors.New("it has been deleted")
		}
		return []kmsg.MetadataResponseTopic{t}, err
	}
	if p.Open && time.Since(time.UnixMilli(p.LookedAt)) >= discoveryInterval {
		p.LookedAt = time.Now().UnixMilli()
		return conn.Subscribed(ctx, r.fetcher.client, r.src.Topics)
	}
	var names []string
	for _, t := range p.Topics {
		if !t.Missing {
			names = append(names, t.Name)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	known := *r.src.Topics
	known.Names = slices.Compact(slices.Sorted(slices.Values(names)))
	return conn.Subscribed(ctx, r.fetcher.client, &known)
}

// lose is for a cursor whose topic is gone, or has been replaced.
func (r *reader) lose(ctx context.Context, t *cursorTopic, c *cursor) error {
	switch {
	case r.src.Topics == nil:
		return errRecreated
	case r.src.Bounded && !r.src.SkipDeleted:
		return fmt.Errorf("topic %q was deleted before it was read to its end; to go on without the rest, use kafkaio.SkipDeleted", t.Name)
	case r.src.Bounded:
		c.Next = c.End
	}
	if !t.Missing && (c.Partition == 0 || r.src.Bounded) {
		log.Warnf(ctx, "kafkaio: topic %q was deleted, or may no longer be described; the read goes on without it", t.Name)
	}
	t.Missing, c.Idle, c.Backlog = true, true, 0
	return nil
}

// extend adds the partitions of a topic beyond those that are known, to be read from their beginning.
func (r *reader) extend(ctx context.Context, p *reading, name string, t located, known int) error {
	switch {
	case r.src.Bounded:
	case known > 0:
		for partition := known; partition < len(t.leaders); partition++ {
			p.add(name, t.id, newCursor(int32(partition), 0, noEnd))
		}
	default:
		cursors, err := r.src.firstCursors(ctx, kadm.NewClient(r.fetcher.client), name, len(t.leaders), spec.Earliest)
		p.add(name, t.id, cursors...)
		return err
	}
	return nil
}
