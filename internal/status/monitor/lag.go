package monitor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// findSources lists the partitions of the last survey even if that is too old, but then with no lag.
func (s *scene) findSources() {
	if s.kafka.survey == nil {
		return
	}
	s.sources = slices.Clone(s.kafka.survey.Sources)
	for i := range s.sources {
		if source := &s.sources[i]; s.survey == nil {
			source.Lag = nil
		} else if source.Lag == nil {
			source.Lag = s.lagByPosition(*source)
		}
	}
}

// lagByPosition is for a partition that has no offset in the group, as on another cluster.
func (s *scene) lagByPosition(source SurveyedSource) (lag *int64) {
	if s.slotAt(source.Slot) == nil || s.places[source.Slot] == nil {
		return nil
	}
	for i, op := range s.Plan.Ops {
		read, isSource := op.Spec.(*plan.Source)
		if !isSource || read.Topics == nil && read.Topic != source.Topic {
			continue
		}
		at := s.places[source.Slot][i]
		left := int64(0)
		isIt := func(p wire.PartitionProgress) bool {
			return p.Number == source.Partition && cmp.Or(p.Topic, read.Topic) == source.Topic
		}
		if j := slices.IndexFunc(at.Partitions, isIt); j >= 0 {
			left = max(source.End-at.Partitions[j].Position, 0)
		} else if !read.Reads(source.Topic) {
			continue
		} else if !read.Bounded || !at.Out.Finished() {
			return nil
		}
		if lag == nil || left > *lag {
			lag = &left
		}
	}
	return lag
}

// lag returns that of all sources and inboxes, or why it is not known. A part of it could pass for an application that has caught up.
func (s *scene) lag() (total int64, unknown string) {
	if s.survey == nil {
		return 0, s.noSurvey
	}
	if len(s.survey.Unlisted) > 0 {
		return 0, fmt.Sprintf("the partitions of topic %s cannot be listed", s.survey.Unlisted[0])
	}
	for _, source := range s.sources {
		if source.Lag == nil {
			return 0, fmt.Sprintf("no position is known in partition %d of topic %s", source.Partition, source.Topic)
		}
		total += *source.Lag
	}
	for i, slot := range s.slots {
		if slot.InboxLag == nil {
			return 0, fmt.Sprintf("slot %d has not committed yet", i)
		}
		total += *slot.InboxLag
	}
	return total, ""
}
