package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Snapshot is all that Kafka holds of an application at one time, as the bytes that Kafka would have.
type Snapshot struct {
	Now    window.Time
	Slots  []StoredSlot
	Topics []Topic
}

// StoredSlot is a slot's partitions of the two internal topics.
type StoredSlot struct {
	// Changelog is compacted, and in the order of its keys.
	Changelog []state.Entry
	// Inbox has the unread records, the first of which is at Offset.
	Offset int64
	Inbox  [][]byte
}

// Snapshot returns what is committed.
func (c *Cluster) Snapshot() Snapshot {
	s := Snapshot{Now: c.Now}
	for i, r := range c.replicas {
		slot, entries := StoredSlot{Offset: r.position, Inbox: slices.Clone(r.inbox[r.position:])}, c.State(i)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			slot.Changelog = append(slot.Changelog, state.Entry{Key: []byte(key), Value: wire.AppendChange(nil, entries[key])})
		}
		s.Slots = append(s.Slots, slot)
	}
	for _, name := range slices.Sorted(maps.Keys(c.topics)) {
		s.Topics = append(s.Topics, Topic{name, slices.Clone(c.topics[name].Partitions)})
	}
	return s
}

// Resume returns a cluster that goes on from a snapshot, with no local state,
// and with the part of Config.Input that comes after it.
func Resume(cfg Config, s Snapshot) (*Cluster, error) {
	cfg.Slots, cfg.DrainAfter = len(s.Slots), 0 // The snapshot has the request, if there was one.
	c := New(cfg)
	for c.Now, c.disturbed = s.Now, s.Now; len(c.Config.Input) > 0 && c.Config.Input[0].At <= s.Now; {
		c.Config.Input = c.Config.Input[1:]
	}
	for _, t := range s.Topics {
		for i, records := range t.Partitions {
			c.Topic(t.Name, i+1).Partitions[i] = slices.Clone(records)
		}
	}
	for i, slot := range s.Slots {
		r := c.replicas[i]
		for offset, record := range slot.Changelog {
			value, err := wire.ParseChange(record.Key, record.Value)
			if err != nil {
				return nil, fmt.Errorf("the changelog of slot %d, offset %d: %w", i, offset, err)
			}
			r.changelog = append(r.changelog, state.Entry{Key: record.Key, Value: value})
		}
		r.position, r.inbox = slot.Offset, make([][]byte, slot.Offset)
		for _, record := range slot.Inbox {
			r.receive(record)
		}
	}
	return c, nil
}
