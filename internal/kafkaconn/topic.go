package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"strconv"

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

// DescribeTopic asks a broker about a topic, which it never creates. If the
// topic's configuration may not be described, the limit is Kafka's default.
func DescribeTopic(ctx context.Context, client *kgo.Client, name string) (Topic, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	resp, err := req.RequestWith(ctx, client)
	if err == nil && len(resp.Topics) != 1 {
		err = fmt.Errorf("the broker described %d topics in place of one", len(resp.Topics))
	}
	if err == nil {
		err = kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	}
	if err != nil {
		return Topic{}, TopicError("describing", name, err)
	}
	limit, err := maxMessageBytes(ctx, client, name)
	if err != nil {
		return Topic{}, TopicError("reading the configuration of", name, err)
	}
	return Topic{Name: name, ID: resp.Topics[0].TopicID, Partitions: len(resp.Topics[0].Partitions), MaxMessageBytes: limit}, nil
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
