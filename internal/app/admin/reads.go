package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/wire"
)

// ReadsOf describes a source with one topic or many, each as like does.
func ReadsOf(topic string, many *wire.TopicSet, like wire.TopicRead) (all []wire.TopicRead) {
	names := []string{topic}
	if many.IsPattern() {
		names, like.Matching = []string{many.Pattern}, many
	} else if many != nil {
		names = many.Names
	}
	for _, like.Topic = range names {
		all = append(all, like)
	}
	return all
}

// findReads returns the topics that the application reads, by name. A pattern for which it finds none counts as a topic elsewhere.
func (s *Status) findReads(ctx context.Context, inv inventory, given []wire.TopicRead) (map[string]wire.TopicRead, error) {
	for _, o := range inv.group.setByHand {
		if o.Topic != inv.shuffle.Name && !slices.Contains(s.SetByHand, o.Topic) {
			s.SetByHand = append(s.SetByHand, o.Topic)
		}
	}
	listed, err := s.listReads(ctx, inv, given)
	if err != nil {
		return nil, err
	}
	reads, matched := map[string]wire.TopicRead{}, map[[2]string]bool{}
	for _, read := range listed {
		if read.Matching == nil || read.Elsewhere {
			reads[read.Topic] = read
		}
	}
	for _, read := range listed {
		if read.Matching == nil || reads[read.Topic].Matching != nil {
			continue // If any slot says that a pattern is elsewhere, the client would see only a part of it.
		}
		if key := [2]string{read.Matching.Pattern, read.Matching.Except}; !matched[key] {
			matched[key] = true
			topics, err := Subscribed(ctx, inv.client, inv.group.name, read.Matching)
			if err != nil {
				return nil, err
			}
			for _, t := range topics {
				reads[t.Name] = wire.TopicRead{Topic: t.Name, Earliest: read.Earliest}
			}
			if len(topics) == 0 { // The client may not be allowed to describe them, so that is no lag of zero.
				reads[read.Topic] = wire.TopicRead{Topic: read.Topic, Elsewhere: true}
			}
		}
	}
	return reads, nil
}

// listReads takes the group's offsets only if no slot says what it reads, since they outlast a topic that a read of many has left.
func (s *Status) listReads(ctx context.Context, inv inventory, given []wire.TopicRead) (listed []wire.TopicRead, err error) {
	told, tooMany := given != nil, false
	for _, slot := range s.Slots {
		tooMany = tooMany || slot.Report.CanDrain && slot.Report.Reads == nil // Only the first release never says.
		listed, told = append(listed, slot.Report.Reads...), told || slot.Report.Reads != nil
	}
	if told {
		return append(listed, given...), nil
	}
	for _, o := range slices.Concat(inv.group.ours, inv.group.setByHand) {
		if o.Topic != inv.shuffle.Name {
			listed = append(listed, wire.TopicRead{Topic: o.Topic})
		}
	}
	if len(listed) > 0 && !tooMany {
		return listed, nil
	}
	// Nothing else says all, as before the first commit of an earlier release, or for a list that is too long for a report.
	manifest, found, err := inv.state.manifest(ctx)
	if found {
		listed = nil
	}
	for _, step := range manifest.Steps {
		if step.IsRead() {
			listed = append(listed, ReadsOf(step.Topic(), step.Topics, wire.TopicRead{})...)
		}
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		err = nil
	}
	return listed, err
}
