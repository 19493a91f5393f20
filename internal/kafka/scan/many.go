package scan

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// Spanned is a topic and its Spans at one moment.
type Spanned struct {
	*Topic
	Spans []Span
}

// OpenAll is Open and Spans for any number of topics, in a few requests. It leaves out those that are missing, or that the client may not describe.
func OpenAll(ctx context.Context, client *kgo.Client, names []string) (map[string]Spanned, error) {
	described, err := conn.MetadataOf(ctx, client, names)
	if err != nil {
		return nil, err
	}
	found := map[string]Spanned{}
	for _, t := range described {
		switch err := kerr.ErrorForCode(t.ErrorCode); {
		case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.TopicAuthorizationFailed):
		case err != nil:
			return nil, conn.TopicError("describing", *t.Topic, err)
		default:
			found[*t.Topic] = Spanned{Topic: &Topic{client: client, name: *t.Topic, id: t.TopicID, leaders: conn.LeadersOf(t)}}
		}
	}
	if names = slices.Collect(maps.Keys(found)); len(names) == 0 {
		return found, nil
	}
	// A topic that these leave out is asked about alone, with retries and an error of its own.
	starts, _ := kadm.NewClient(client).ListStartOffsets(ctx, names...)
	ends, _ := kadm.NewClient(client).ListCommittedOffsets(ctx, names...)
	for name, t := range found {
		if t.Spans = t.spansAmong(starts, ends); t.Spans == nil {
			if t.Spans, err = t.Topic.Spans(ctx); err != nil {
				return nil, err
			}
		}
		found[name] = t
	}
	return found, nil
}

// spansAmong returns nil unless all the topic's partitions are there.
func (t *Topic) spansAmong(starts, ends kadm.ListedOffsets) (spans []Span) {
	for partition := range int32(len(t.leaders)) {
		start, hasStart := starts.Lookup(t.name, partition)
		end, hasEnd := ends.Lookup(t.name, partition)
		if !hasStart || !hasEnd || start.Err != nil || end.Err != nil {
			return nil
		}
		spans = append(spans, Span{start.Offset, end.Offset})
	}
	return spans
}
