package weirtest

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// broker is a Kafka whose topics have the default settings. It is a sim.Broker for the slots, and a spec.StandIn for the steps.
type broker struct {
	options
	now func() time.Time
}

var defaultRules = spec.DefaultRules()

func (b *broker) Rules() spec.Rules { return defaultRules }

func (b *broker) RecordLimit() int { return defaultRules.Size }

func (b *broker) Present() time.Time { return b.now().Add(b.lead) }

func (b *broker) Partitions(topic string) int { return cmp.Or(b.partitionsOf[topic], b.partitions) }

func (b *broker) Accept(topic string, lane spec.Lane, r *spec.Record) error {
	b.complete(topic, lane, r)
	if err := defaultRules.CheckTimestamp(time.UnixMilli(r.Timestamp), b.Present()); err != nil {
		return fmt.Errorf("a record cannot be written to topic %s: %w; correct its Timestamp, or clear it to use the clock", topic, err)
	}
	return nil
}

// complete does what a producer does.
func (b *broker) complete(topic string, lane spec.Lane, r *spec.Record) {
	partition, decided := lane.Partition(r.Key != nil, b.Partitions(topic))
	if !decided {
		partition = conn.Partition(r.Key, b.Partitions(topic))
	}
	r.Partition = int32(partition)
	if r.Timestamp == spec.NoTimestamp {
		r.Timestamp = b.now().UnixMilli()
	}
}
