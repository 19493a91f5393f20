package admin

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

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
	for _, name := range slices.Sorted(maps.Keys(reads)) {
		var t *topic
		if !reads[name].Elsewhere {
			if t, err = findVisibleTopic(ctx, inv.client, name); err != nil {
				return err
			}
		}
		if t == nil {
			s.Unlisted = append(s.Unlisted, name)
			continue
		}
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

// findReads returns the topics that the application reads, by name.
func (s *Status) findReads(ctx context.Context, inv inventory, given []wire.TopicRead) (map[string]wire.TopicRead, error) {
	reads, told := map[string]wire.TopicRead{}, given != nil
	for _, o := range slices.Concat(inv.group.ours, inv.group.setByHand) {
		if o.Topic != inv.shuffle.Name {
			reads[o.Topic] = wire.TopicRead{Topic: o.Topic}
		}
	}
	for _, o := range inv.group.setByHand {
		if o.Topic != inv.shuffle.Name && !slices.Contains(s.SetByHand, o.Topic) {
			s.SetByHand = append(s.SetByHand, o.Topic)
		}
	}
	var listed []wire.TopicRead
	for _, slot := range s.Slots {
		listed, told = append(listed, slot.Report.Reads...), told || slot.Report.Reads != nil
	}
	for _, read := range append(listed, given...) {
		reads[read.Topic] = read
	}
	if told || len(reads) > 0 {
		return reads, nil
	}
	// Nothing else says, as before the first commit of an earlier release. The changelogs are mostly short then.
	manifest, _, err := inv.state.manifest(ctx)
	for _, step := range manifest.Steps {
		if name := step.Topic(); name != "" {
			reads[name] = wire.TopicRead{Topic: name}
		}
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		err = nil
	}
	return reads, err
}

// longestLookBack is how far before a changelog's end a position is sought, in offsets. A commit that has moved one has it near its end.
const longestLookBack = 4096

// storedPositions finds the positions themselves, of which the group's offsets are only a copy.
type storedPositions struct {
	state *topic
	tails map[int]*changelog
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
			read, err := wire.ParseKafkaRead(value)
			if err != nil || read.TopicID != t.ID {
				continue
			}
			at := start // A partition that was added is read from there.
			if int(source.Partition) < len(read.Partitions) && read.Partitions[source.Partition] != nil {
				at = read.Partitions[source.Partition].Position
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
