package admin

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/wire"
)

// Source is one partition that the application reads.
type Source struct {
	Topic     string
	Partition int32
	Slot      int
	// Lag has only its End unless Known is set.
	Lag
	Known bool
}

// findSources lists every partition of every topic that the application reads, also those in which the group has no offset.
func (s *Status) findSources(ctx context.Context, inv inventory, given []wire.TopicRead) error {
	reads, err := s.findReads(ctx, inv, given)
	if err != nil {
		return err
	}
	var committed kadm.Offsets
	for _, o := range inv.group.ours {
		committed.Add(o)
	}
	stored := storedPositions{state: inv.state, tails: map[int]*changelog{}}
	names := slices.Sorted(maps.Keys(reads))
	visible, err := scan.OpenAll(ctx, inv.client, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return reads[name].Elsewhere }))
	if err != nil {
		return err
	}
	for _, name := range names {
		found, listed := visible[name]
		if !listed {
			s.Unlisted = append(s.Unlisted, name)
			continue
		}
		t := &topic{Topic: found.Identity(), reader: found.Topic, spans: found.Spans}
		for partition := range int32(len(t.spans)) {
			if name == ResumeTopic(inv.group.name) && partition == spec.CatalogPartition {
				continue
			}
			source := Source{Topic: name, Partition: partition, Slot: wire.SlotOfPartition(name, int(partition), len(s.Slots))}
			offset, known := committed.Lookup(name, partition)
			position, finished := offset.At, s.Slots[source.Slot].Report.Finished
			if !known {
				if position, known, err = stored.find(ctx, t, source, reads[name].Earliest); err != nil {
					return err
				}
			}
			source.End, source.Known = t.spans[partition].End, known || finished
			if source.Known {
				if source.Lag, err = t.lag(ctx, partition, position, finished); err != nil {
					return err
				}
			}
			s.Sources = append(s.Sources, source)
		}
	}
	return nil
}

// longestLookBack is how far before a changelog's end a position is sought, in offsets. A commit that has moved one has it near its end.
const longestLookBack = 4096

// storedPositions finds the positions themselves, of which the group's offsets are only a copy.
type storedPositions struct {
	state *topic
	tails map[int]*changelog
}

// shareIn returns nil unless an operator's entry is a read of the topic, alone or among many. The topic's id rules out any other entry.
func shareIn(value []byte, t *topic) *wire.TopicShare {
	for _, sole := range []string{t.Name, ""} {
		if read, err := wire.ParseKafkaRead(value, sole); err == nil && read.Share(t.Name, t.ID) != nil {
			return read.Share(t.Name, t.ID)
		}
	}
	return nil
}

// find reports false if the position is too far back, or if the slot has yet to choose it.
func (p storedPositions) find(ctx context.Context, t *topic, source Source, earliest bool) (position int64, known bool, err error) {
	span, start := p.state.spans[source.Slot], t.spans[source.Partition].Start
	if p.tails[source.Slot] == nil {
		isOperators := func(key []byte) bool { return len(key) > 0 && wire.Space(key[0]) == wire.SpaceOperator }
		p.tails[source.Slot] = &changelog{topic: p.state.reader, slot: int32(source.Slot), unread: span, wanted: isOperators}
	}
	for tail := p.tails[source.Slot]; ; {
		// Of two reads of one topic the slower counts.
		for _, value := range tail.found {
			share := shareIn(value, t)
			if share == nil {
				continue
			}
			at := start // A partition that was added is read from there.
			if stored := share.Partition(int(source.Partition)); stored != nil {
				at = stored.Position
			}
			if !known || at < position {
				position, known = at, true
			}
		}
		switch {
		case known:
			return position, true, nil
		case !tail.more():
			return start, earliest, nil
		case span.End-tail.unread.End >= longestLookBack:
			return start, false, nil
		}
		unread := tail.unread
		if err := tail.stepBack(ctx); errors.Is(err, kerr.TopicAuthorizationFailed) {
			tail.unread = unread
			return start, false, nil
		} else if err != nil {
			return 0, false, err
		}
	}
}
