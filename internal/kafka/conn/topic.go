package conn

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic is what a reader or a writer must know of a topic.
type Topic struct {
	Name string
	// ID tells a topic from an earlier one of the same name. It is zero before Kafka 2.8.
	ID [16]byte
	// MaxMessageBytes limits a batch, and so the Size of a record.
	Partitions, MaxMessageBytes int
}

const defaultMaxMessageBytes = 1<<20 + 12

// LookUpTopic asks a broker, not the client's cache, about a topic, which it never
// creates. It leaves MaxMessageBytes zero, and returns the broker's error as it is.
func LookUpTopic(ctx context.Context, client *kgo.Client, name string) (Topic, error) {
	t, err := Metadata(ctx, client, name)
	return Topic{Name: name, ID: t.TopicID, Partitions: len(t.Partitions)}, err
}

// Metadata is LookUpTopic with all that the broker says, such as the partitions' leaders.
func Metadata(ctx context.Context, client *kgo.Client, name string) (t kmsg.MetadataResponseTopic, err error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return t, err
	}
	if len(resp.Topics) != 1 {
		return t, fmt.Errorf("the broker described %d topics in place of one", len(resp.Topics))
	}
	return resp.Topics[0], kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

// DescribeTopic is LookUpTopic with the topic's limit, and with errors that name their
// cause. If the topic's configuration may not be described, the limit is Kafka's default.
func DescribeTopic(ctx context.Context, client *kgo.Client, name string) (Topic, error) {
	t, err := LookUpTopic(ctx, client, name)
	if err != nil {
		return Topic{}, TopicError("describing", name, err)
	}
	if t.MaxMessageBytes, err = maxMessageBytes(ctx, client, name); err != nil {
		return Topic{}, TopicError("reading the configuration of", name, err)
	}
	return t, nil
}

func maxMessageBytes(ctx context.Context, client *kgo.Client, topic string) (int, error) {
	const setting = "max.message.bytes"
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{setting}},
	}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return 0, err
	}
	for _, resource := range resp.Resources {
		if err := kerr.ErrorForCode(resource.ErrorCode); err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) {
			return 0, err
		}
		for _, config := range resource.Configs {
			if config.Name == setting && config.Value != nil {
				return strconv.Atoi(*config.Value)
			}
		}
	}
	return defaultMaxMessageBytes, nil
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
