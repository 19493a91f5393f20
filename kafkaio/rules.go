package kafkaio

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

func init() { spec.AskRules = askRules }

// askRules asks the cluster what a topic demands of a record, and waits for brokers that are away.
func askRules(ctx context.Context, cluster Cluster, topic string) (rules spec.Rules, err error) {
	if standIn := spec.StandInOf(ctx); standIn != nil {
		return standIn.Rules(), nil
	}
	err = persist(ctx, func() error {
		client, err := cluster.connect(ctx, briefRetries)
		if err != nil {
			return err
		}
		defer client.Close()
		described, settings, err := conn.DescribeSettings(ctx, client, topic)
		rules = spec.Rules{Known: settings != nil, Size: min(described.Room(), conn.LargestBatch), NeedsKey: conn.Compacts(settings)}
		rules.BoundTimes(settings)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			return errors.New(err.Error()) // Kafka calls this retriable, but a new topic has had its time.
		}
		return err
	})
	return rules, err
}
