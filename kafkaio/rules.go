package kafkaio

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

func init() { spec.AskRules = askRules }

// Partitions asks the cluster how many partitions a topic has, for a step that chooses among them. See [ToPartition].
func Partitions(ctx context.Context, cluster Cluster, topic string) (int, error) {
	rules, err := askRules(ctx, cluster, []string{topic})
	return rules[topic].Partitions, err
}

// askRules asks the cluster what each topic demands of a record, and waits for brokers that are away.
func askRules(ctx context.Context, cluster Cluster, topics []string) (map[string]spec.Rules, error) {
	all := map[string]spec.Rules{}
	if standIn := spec.StandInOf(ctx); standIn != nil {
		for _, topic := range topics {
			rules := standIn.Rules()
			rules.Partitions = standIn.Partitions(topic)
			all[topic] = rules
		}
		return all, nil
	}
	return all, persist(ctx, func() error {
		client, err := cluster.connect(ctx, briefRetries)
		if err != nil {
			return err
		}
		defer client.Close()
		for _, topic := range topics {
			described, settings, err := conn.DescribeSettings(ctx, client, topic)
			if errors.Is(err, kerr.UnknownTopicOrPartition) {
				return errors.New(err.Error()) // Kafka calls this retriable, but a new topic has had its time.
			} else if err != nil {
				return err
			}
			rules := spec.Rules{Known: settings != nil, Size: min(described.Room(), conn.LargestBatch), NeedsKey: conn.Compacts(settings), Partitions: described.Partitions}
			rules.BoundTimes(settings)
			all[topic] = rules
		}
		return nil
	})
}
