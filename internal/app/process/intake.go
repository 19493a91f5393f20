package process

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/window"
)

// intake is the records on their way into one slot, from its inbox and its sources.
type intake struct {
	slot  *engine.Slot
	inbox *reader
	feeds []*feed

	fetches       chan fetched
	polls, probes chan sourceEvent
	fromInbox     []*kgo.Record
	fromSource    sourceEvent

	// quota is how many source records one round takes. It follows the speed of the
	// user's code, so that a slow step still commits often.
	quota  int
	record spec.Record
}

// newIntake starts reading. Everything stops when ctx ends.
func (c *Config) newIntake(ctx context.Context, slot *engine.Slot, inbox *reader) (*intake, error) {
	in := &intake{slot: slot, inbox: inbox, fetches: make(chan fetched), polls: make(chan sourceEvent), probes: make(chan sourceEvent), quota: 1}
	context.AfterFunc(ctx, inbox.client.Close)
	go feedFrom(ctx, inbox, in.fetches, func(got fetched) fetched { return got })
	for _, source := range slot.Sources() {
		f, err := c.newFeed(source)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, f.client.Close)
		in.feeds = append(in.feeds, f)
	}
	return in, nil
}

// channels returns those on which there is room for more.
func (in *intake) channels() (fetches <-chan fetched, polls <-chan sourceEvent) {
	if len(in.fromInbox) == 0 {
		fetches = in.fetches
	}
	if len(in.fromSource.records) == 0 {
		polls = in.polls
	}
	return fetches, polls
}

func (in *intake) waiting() bool {
	return len(in.fromInbox) > 0 || len(in.fromSource.records) > 0 && !in.slot.Paused()
}

// round gives the slot some records of each kind, so that neither starves the other, and advances it.
func (in *intake) round(ctx context.Context, started time.Time, interval time.Duration) error {
	now := window.At(started)
	taken, err := in.consume(now)
	if err == nil {
		err = in.deliver(now, started.Add(interval))
	}
	if err == nil {
		err = in.slot.Advance(now)
	}
	switch took := time.Since(started); {
	case took > interval:
		in.quota = max(in.quota/2, 1)
	case took < interval/3 && taken == in.quota:
		in.quota *= 2
	}
	for _, f := range in.feeds {
		if wanted, atTime := f.StartProbe(now); wanted && err == nil {
			f.startProbe(ctx, atTime, in.probes)
		}
	}
	return err
}

func (in *intake) deliver(now window.Time, deadline time.Time) error {
	for first := true; len(in.fromInbox) > 0 && (first || !in.slot.Full() && time.Now().Before(deadline)); first = false {
		r := in.fromInbox[0]
		if r.Attrs.IsControl() {
			r.Value = nil
		}
		if err := in.slot.Deliver(r.Offset, r.Value, now); err != nil {
			if bad, ok := errors.AsType[*engine.RecordError](err); ok {
				return unreadable(r, bad.Err)
			}
			return err
		}
		r.Recycle()
		in.fromInbox[0], in.fromInbox = nil, in.fromInbox[1:]
	}
	return nil
}

func (in *intake) consume(now window.Time) (taken int, err error) {
	from := &in.fromSource
	if len(from.records) == 0 || in.slot.Paused() {
		return 0, nil
	}
	for ; taken < min(in.quota, len(from.records)) && !in.slot.Full() && err == nil; taken++ {
		r := from.records[taken]
		if r.Attrs.IsControl() {
			from.feed.Skip(r.Partition, r.Offset)
		} else {
			conn.FromKgo(r, &in.record)
			err = from.feed.Consume(&in.record, now)
		}
		if last := taken+1 == len(from.records) || from.records[taken+1].Partition != r.Partition; last && from.feed.Finished(r.Partition) {
			from.feed.client.RemoveConsumePartitions(map[string][]int32{r.Topic: {r.Partition}})
		}
		r.Recycle()
	}
	clear(from.records[:taken])
	from.records = from.records[taken:]
	return taken, err
}

func (in *intake) probed(ctx context.Context, e sourceEvent) error {
	if e.err != nil {
		return e.err
	}
	positions, err := e.feed.Probed(e.probe, window.At(time.Now()))
	e.feed.open(ctx, positions, in.polls)
	return err
}
