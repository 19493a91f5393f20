package admin

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/wire"
)

// IsInternal reports whether a topic is one that the runner keeps for an application.
func IsInternal(id, topic string) bool {
	return slices.Contains([]string{ShuffleTopic(id), StateTopic(id), ResumeTopic(id), StatusTopic(id)}, topic)
}

// Subscribed returns the topics that an application reads under a subscription, by name. Its internal ones are not among them.
func Subscribed(ctx context.Context, client *kgo.Client, id string, to *wire.TopicSet) (topics []conn.Topic, err error) {
	found, err := conn.Subscribed(ctx, client, to)
	for _, t := range found {
		if !IsInternal(id, *t.Topic) {
			topics = append(topics, conn.TopicOf(t))
		}
	}
	return topics, err
}
