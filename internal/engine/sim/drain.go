package sim

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/engine"
)

// author tells who has caused an event. The pipeline's own records come first, so
// that one which is put has had all its effects, through any topics, before the next.
type author int

const (
	fromPipeline author = iota
	fromCaller
)

// rank is an event's place in the order in which a Manual gives events to the sources.
type rank struct {
	author author
	event  int
	// depth orders the sources that one raise moves; see depthOf.
	depth int
}

func (a rank) compare(b rank) int {
	return cmp.Or(cmp.Compare(a.author, b.author), cmp.Compare(a.event, b.event), cmp.Compare(a.depth, b.depth))
}

// event is what comes next for one source in one slot: the record at a position or, if that is nil, a raise.
type event struct {
	rank
	replica *replica
	feed    *feed
	at      *engine.Position
}

// Drain runs until nothing is left that can be done at the present time.
func (m *Manual) Drain(ctx context.Context) error {
	// Only the pipeline's own records can go round for ever.
	for own := 0; own < m.cluster.Config.MaxSteps; own++ {
		if err := m.settle(ctx); err != nil {
			return err
		}
		e, ok := m.next()
		if !ok {
			return nil
		}
		if err := m.deliver(e); err != nil {
			return err
		}
		if e.author == fromCaller {
			own = 0
		}
	}
	return ErrEndless
}

// settle also gives stalled slots their rounds. They would wait for the clock, which stands still, even with the work of other steps.
func (m *Manual) settle(ctx context.Context) error {
	for range m.cluster.Config.MaxSteps {
		if err := m.cluster.Settle(ctx); err != nil {
			return err
		}
		worked := false
		for _, r := range m.cluster.replicas {
			if !r.slot.Stalled() {
				continue
			}
			if err := r.work(ctx, func() int { return math.MaxInt }); err != nil {
				return err
			}
			worked = worked || !r.idle()
			if err := errors.Join(r.cut(), r.commit(true)); err != nil {
				return err
			}
		}
		if !worked {
			return nil
		}
	}
	return ErrEndless
}

// next returns the first event that its source will take. The others pass one that must wait, as they do on Kafka.
func (m *Manual) next() (event, bool) {
	var firsts []event
	for _, r := range m.cluster.replicas {
		for _, f := range r.feeds {
			if waiting := m.waitingFor(r, f); len(waiting) > 0 {
				firsts = append(firsts, slices.MinFunc(waiting, compareEvents))
			}
		}
	}
	slices.SortStableFunc(firsts, compareEvents)
	for _, e := range firsts {
		if e.at == nil || !e.replica.slot.Paused() && e.feed.Takes() {
			return e, true
		}
	}
	return event{}, false
}

func compareEvents(a, b event) int { return a.compare(b.rank) }

// waitingFor returns a source's next raise, and the next record of each of its partitions.
func (m *Manual) waitingFor(r *replica, f *feed) (events []event) {
	if raises := m.raises[sourceInSlot{f.ID, r.index}]; len(raises) > 0 {
		events = append(events, event{raises[0].rank, r, f, nil})
	}
	for i, at := range f.open {
		if unread := m.ranks[topicPartition{at.Topic, at.Partition}][at.Offset:]; len(unread) > 0 && !f.Finished(at.Topic, at.Partition) {
			events = append(events, event{unread[0], r, f, &f.open[i]})
		}
	}
	return events
}

func (m *Manual) deliver(e event) error {
	if e.at == nil {
		m.raiseNext(e.replica, e.feed)
	} else {
		record := m.cluster.topics[e.at.Topic].Partitions[e.at.Partition][e.at.Offset]
		e.at.Offset++
		if err := e.feed.Consume(&record, m.cluster.Now); err != nil {
			return err
		}
	}
	return e.replica.slot.Advance(m.cluster.Now)
}
