package conn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/wire"
)

// mostSubscribed keeps the group's offsets of one commit within a batch of the broker's default size.
const mostSubscribed = 5000

// ErrTooManyPartitions refuses a subscription. No retry changes it.
var ErrTooManyPartitions = fmt.Errorf("one read takes at most %d partitions; divide its topics among several applications", mostSubscribed)

// TopicOf leaves MaxMessageBytes zero.
func TopicOf(t kmsg.MetadataResponseTopic) Topic {
	return Topic{Name: *t.Topic, ID: t.TopicID, Partitions: len(t.Partitions)}
}

// LeadersOf has each partition's broker.
func LeadersOf(t kmsg.MetadataResponseTopic) map[int32]int32 {
	leaders := map[int32]int32{}
	for _, p := range t.Partitions {
		leaders[p.Partition] = p.Leader
	}
	return leaders
}

// MetadataOf is Metadata for any number of topics, each of which has its own error code.
func MetadataOf(ctx context.Context, client *kgo.Client, names []string) ([]kmsg.MetadataResponseTopic, error) {
	if len(names) == 0 {
		return nil, nil
	}
	return metadata(ctx, client, names)
}

// metadata takes no names for all topics.
func metadata(ctx context.Context, client *kgo.Client, names []string) ([]kmsg.MetadataResponseTopic, error) {
	req := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(resp.Topics, func(t kmsg.MetadataResponseTopic) bool { return t.Topic == nil }), nil
}

// Awaited returns the names of a set that are not among the topics found, or its pattern if none was.
func Awaited(set *wire.TopicSet, found []Topic) []string {
	if set.IsPattern() && len(found) == 0 {
		return []string{set.Pattern}
	}
	return slices.DeleteFunc(slices.Clone(set.Names), func(name string) bool {
		return slices.ContainsFunc(found, func(t Topic) bool { return t.Name == name })
	})
}

// Subscribed asks a broker for the topics that a subscription has now, and returns them by name. A pattern matches
// neither Kafka's own topics nor those that the client may not describe; to list one of the latter is an error.
// A pattern that is given Names too is tried only on those.
func Subscribed(ctx context.Context, client *kgo.Client, to *wire.TopicSet) (found []kmsg.MetadataResponseTopic, err error) {
	matches, err := to.Matcher()
	if err != nil {
		return nil, err
	}
	described, err := metadata(ctx, client, to.Names)
	if err != nil {
		return nil, fmt.Errorf("looking for the topics %v: %w", to, err)
	}
	partitions := 0
	for _, t := range described {
		switch err := kerr.ErrorForCode(t.ErrorCode); {
		case !matches(*t.Topic), errors.Is(err, kerr.UnknownTopicOrPartition):
		case to.IsPattern() && (t.IsInternal || errors.Is(err, kerr.TopicAuthorizationFailed)):
		case err != nil:
			return nil, TopicError("describing", *t.Topic, err)
		default:
			found, partitions = append(found, t), partitions+len(t.Partitions)
		}
	}
	if partitions > mostSubscribed {
		return nil, fmt.Errorf("the topics %v have %d partitions, and %w", to, partitions, ErrTooManyPartitions)
	}
	slices.SortFunc(found, func(a, b kmsg.MetadataResponseTopic) int { return strings.Compare(*a.Topic, *b.Topic) })
	return found, nil
}
