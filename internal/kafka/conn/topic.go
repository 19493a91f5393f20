package conn

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// Topic is what a reader or a writer must know of a topic.
type Topic struct {
	Name string
	// ID tells a topic from an earlier one of the same name. It is zero before Kafka 2.8.
	ID [16]byte
	// MaxMessageBytes limits a batch, and so the Size of a record.
	Partitions, MaxMessageBytes int
	// Recompressed is set if the broker compresses batches itself, and checks their size again afterwards.
	Recompressed bool
}

const defaultMaxMessageBytes = spec.DefaultMaxMessageBytes

// Room is the largest size of a batch that should fit whatever it holds. Compression makes random bytes a little longer.
func (t Topic) Room() int {
	if t.Recompressed {
		return max(t.MaxMessageBytes-t.MaxMessageBytes/512-32, 1)
	}
	return t.MaxMessageBytes
}

// WithLimits adds what a topic's settings say of the size of its batches. What they do not say is Kafka's default.
func (t Topic) WithLimits(settings map[string]string) Topic {
	t.MaxMessageBytes, t.Recompressed = defaultMaxMessageBytes, recompresses(settings["compression.type"])
	if limit, err := strconv.Atoi(settings["max.message.bytes"]); err == nil {
		t.MaxMessageBytes = limit
	}
	return t
}

func recompresses(codec string) bool {
	return codec != "" && codec != "producer" && codec != "uncompressed"
}

// newTopicGrace is how long after its creation a topic may still be unknown to some broker.
const newTopicGrace = 3 * time.Second

// AllowForNewTopic asks a question about a topic that should exist. It
// believes that the topic is missing only when that stays the answer for a few seconds.
func AllowForNewTopic(ctx context.Context, ask func() error) error {
	deadline := time.Now().Add(newTopicGrace)
	return Retry(ctx, func() (bool, error) {
		last := time.Now().After(deadline)
		err := ask()
		return last || !errors.Is(err, kerr.UnknownTopicOrPartition) && !errors.Is(err, kerr.LeaderNotAvailable), err
	})
}

// FindTopic is LookUpTopic for a topic that should exist, and may have been created a moment ago.
func FindTopic(ctx context.Context, client *kgo.Client, name string) (t Topic, err error) {
	err = AllowForNewTopic(ctx, func() (err error) {
		t, err = LookUpTopic(ctx, client, name)
		return err
	})
	return t, err
}

// LookUpTopic asks a broker, not the client's cache, about a topic, which it never
// creates. It leaves MaxMessageBytes zero, and returns the broker's error as it is.
func LookUpTopic(ctx context.Context, client *kgo.Client, name string) (Topic, error) {
	t, err := Metadata(ctx, client, name)
	return Topic{Name: name, ID: t.TopicID, Partitions: len(t.Partitions)}, err
}

// Metadata is LookUpTopic with all that the broker says, such as the partitions' leaders.
func Metadata(ctx context.Context, client *kgo.Client, name string) (t kmsg.MetadataResponseTopic, err error) {
	described, err := MetadataOf(ctx, client, []string{name})
	if err != nil {
		return t, err
	}
	if len(described) != 1 {
		return t, fmt.Errorf("the broker described %d topics in place of one", len(described))
	}
	return described[0], kerr.ErrorForCode(described[0].ErrorCode)
}

// DescribeTopic is FindTopic with the topic's limit, and with errors that name their
// cause. If the topic's configuration may not be described, the limit is Kafka's default.
func DescribeTopic(ctx context.Context, client *kgo.Client, name string) (Topic, error) {
	t, _, err := DescribeSettings(ctx, client, name)
	return t, err
}

// DescribeSettings is DescribeTopic with the topic's configuration, which is nil if it may not be described.
func DescribeSettings(ctx context.Context, client *kgo.Client, name string) (t Topic, settings map[string]string, err error) {
	if t, err = FindTopic(ctx, client, name); err != nil {
		return Topic{}, nil, TopicError("describing", name, err)
	}
	// Another broker may answer this.
	err = AllowForNewTopic(ctx, func() (err error) {
		settings, err = TopicSettings(ctx, client, name)
		return err
	})
	if err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return Topic{}, nil, TopicError("reading the configuration of", name, err)
	}
	return t.WithLimits(settings), settings, nil
}

// TopicSettings returns a topic's configuration, and the broker's error as it is.
func TopicSettings(ctx context.Context, client *kgo.Client, name string) (map[string]string, error) {
	all, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, name)
	if err != nil {
		return nil, err
	}
	described, err := all.On(name, func(c *kadm.ResourceConfig) error { return c.Err })
	if err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for _, c := range described.Configs {
		settings[c.Key] = c.MaybeValue()
	}
	return settings, nil
}

// TopicError wraps a broker's answer about a topic, and names its cause. Doing is a verb such as "reading".
func TopicError(doing, topic string, err error) error {
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.UnknownTopicID):
		return fmt.Errorf("%s topic %q: it does not exist, and Weir never creates your topics: %w", doing, topic, err)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("%s topic %q: access is denied; check the ACLs of this client's principal: %w", doing, topic, err)
	}
	return fmt.Errorf("%s topic %q: %w", doing, topic, err)
}
