package sim

import (
	"context"
	"errors"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// Broker is what a Manual leaves to its caller: the settings of the user's topics.
type Broker interface {
	Partitions(topic string) int
	// RecordLimit is every topic's max.message.bytes.
	RecordLimit() int
	// Accept completes a record that a sink has written in the given lane, by setting its Partition and Timestamp, or refuses it.
	Accept(topic string, lane spec.Lane, r *spec.Record) error
}

// Manual is a cluster that is driven by hand, with no seed and no faults. It takes one
// record at a time through the whole pipeline, in the order in which they were put.
type Manual struct {
	cluster *Cluster
	broker  Broker

	// events counts the records and the raises so far.
	events int
	// ranks has those of each partition's records, by offset.
	ranks map[topicPartition][]rank
	// raises has those that a source has yet to reach, the earliest first.
	raises  map[sourceInSlot][]raise
	written map[string][]spec.Record
}

type topicPartition struct {
	topic     string
	partition int32
}

type sourceInSlot struct {
	source uint32
	slot   int
}

// NewManual returns a cluster whose slots start with the first Drain. The Config must have no Input.
func NewManual(cfg Config, broker Broker, now window.Time) *Manual {
	m := &Manual{
		cluster: New(cfg), broker: broker,
		ranks: map[topicPartition][]rank{}, raises: map[sourceInSlot][]raise{}, written: map[string][]spec.Record{},
	}
	m.cluster.manual, m.cluster.Now = m, now
	m.createSourceTopics()
	return m
}

func (m *Manual) topic(name string) *Topic {
	if m.cluster.topics[name] == nil {
		for _, r := range m.cluster.replicas {
			for _, f := range r.feeds {
				f.Announce()
			}
		}
	}
	return m.cluster.Topic(name, m.broker.Partitions(name))
}

func (m *Manual) createSourceTopics() {
	for _, op := range m.cluster.Config.Plan.Ops {
		if source, ok := op.Spec.(*plan.Source); ok {
			for _, name := range source.Named() {
				m.topic(name)
			}
		}
	}
}

// Put appends a record to its Partition of a topic. It is read by the next Drain.
func (m *Manual) Put(topic string, r spec.Record) { m.append(topic, r, fromCaller) }

func (m *Manual) append(topic string, r spec.Record, from author) spec.Record {
	t, in := m.topic(topic), topicPartition{topic, r.Partition}
	t.Append(int(r.Partition), r)
	m.events++
	m.ranks[in] = append(m.ranks[in], rank{author: from, event: m.events})
	return t.Partitions[r.Partition][len(m.ranks[in])-1]
}

// commit appends all of an epoch's records, or none.
func (m *Manual) commit(writes []written) error {
	records := make([]spec.Record, len(writes))
	for i, w := range writes {
		if err := records[i].Parse(w.record); err != nil {
			return err
		}
		if err := m.broker.Accept(w.topic, w.lane, &records[i]); err != nil {
			return err
		}
	}
	for i, w := range writes {
		m.written[w.topic] = append(m.written[w.topic], m.append(w.topic, records[i], fromPipeline))
	}
	return nil
}

// Written returns all that the pipeline has committed to a topic, in the order of writing. The caller must not change it.
func (m *Manual) Written(topic string) []spec.Record { return m.written[topic] }

// Stop tears the user's code down, and leaves nothing of the slots but what they have committed.
func (m *Manual) Stop(ctx context.Context) error {
	var err error
	for _, r := range m.cluster.replicas {
		err = errors.Join(err, r.move(ctx))
		r.feeds = nil
	}
	return err
}

// Replace gives a stopped cluster the plan with which it starts again, and migrates its state if it must.
func (m *Manual) Replace(ctx context.Context, p *plan.Plan, orders migrate.Orders) error {
	_, err := m.cluster.Deploy(ctx, Change{p, m.cluster.Config.Slots, orders})
	m.createSourceTopics()
	return err
}
