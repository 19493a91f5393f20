package process

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// The bounds of the pause between two looks for a subscription's topics.
const (
	shortestFindPause = 100 * time.Millisecond
	longestFindPause  = 5 * time.Second
)

// finder looks for the topics of a read of many, once for all the slots that ask meanwhile.
// For a pattern that means listing all the cluster's topics, so it paces itself by how long that takes.
type finder struct {
	applicationID string
	subscription  *wire.TopicSet
	// turn has a value while a slot uses the fields below.
	turn chan struct{}

	topics      []conn.Topic
	began, next time.Time
	pace        rest
}

// newFinders has one for each read of many, by operator.
func newFinders(p *plan.Plan, applicationID string) map[uint32]*finder {
	finders := map[uint32]*finder{}
	for _, op := range p.Ops {
		if source, ok := op.Spec.(*plan.Source); ok && source.Topics != nil {
			finders[op.ID] = &finder{applicationID: applicationID, subscription: source.Topics, turn: make(chan struct{}, 1)}
		}
	}
	return finders
}

// find returns the topics as they were at some time after the call. An older answer could let a watermark pass a new topic.
func (f *finder) find(ctx context.Context, client *kgo.Client) ([]conn.Topic, error) {
	asked := time.Now()
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if f.began.After(asked) {
		return f.topics, nil
	}
	pause(ctx, time.Until(f.next))
	began := time.Now()
	topics, err := admin.Subscribed(ctx, client, f.applicationID, f.subscription)
	f.next = time.Now().Add(min(max(f.pace.after(time.Since(began)), shortestFindPause), longestFindPause))
	if err == nil {
		f.topics, f.began = topics, began
	}
	return topics, err
}
