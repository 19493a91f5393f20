package dlq

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

var checkRecord = weir.StructFn[*recordCheck]()

// recordCheck fails for each record at which a write would stop the job. Its exported fields are those of spec.Write.
type recordCheck struct {
	Cluster     kafkaio.Cluster
	Topic       string
	Topics      []string `json:",omitempty"`
	ToPartition bool     `json:",omitempty"`

	write spec.Write
	rules map[string]spec.Rules
	// recounted has when each topic's partitions were last counted for a record that was beyond them.
	recounted map[string]time.Time
	now       func() time.Time
}

// recountInterval keeps a stream of records with a wrong partition from asking Kafka for each.
const recountInterval = time.Second

// Setup asks Kafka, so that a slow answer counts against no record's time limit.
func (c *recordCheck) Setup(ctx context.Context) (err error) {
	c.write, c.recounted, c.now = spec.Write{Topic: c.Topic, Topics: c.Topics}, map[string]time.Time{}, spec.BrokerClock(ctx)
	ask := spec.AskRules.(func(context.Context, kafkaio.Cluster, []string) (map[string]spec.Rules, error))
	if c.rules, err = ask(ctx, c.Cluster, c.write.Targets()); err != nil {
		return err
	}
	for _, topic := range c.write.Targets() {
		if !c.rules[topic].Known {
			log.Warnf(ctx, "dlq: cannot tell which records topic %q refuses, so one of those would stop the job; allow DescribeConfigs on it", topic)
		}
	}
	return nil
}

func (c *recordCheck) Process(ctx context.Context, record kafkaio.Record, emit func(kafkaio.Record)) error {
	topic, err := c.write.TargetOf(record.Topic)
	if err != nil {
		return &topicError{err}
	}
	rules := c.rules[topic]
	if size := record.Size(); size > rules.Size {
		return &tooLargeError{topic, size, rules.Size}
	}
	if record.Key == nil && rules.NeedsKey {
		return &nullKeyError{topic}
	}
	if err := rules.CheckTimestamp(record.Timestamp, c.now()); err != nil {
		return &timestampError{topic, err.Error()}
	}
	if c.ToPartition {
		if err := c.checkPartition(ctx, topic, record.Partition); err != nil {
			return err
		}
	}
	emit(record)
	return nil
}

func (c *recordCheck) checkPartition(ctx context.Context, topic string, chosen int32) (err error) {
	rules := c.rules[topic]
	if int(chosen) >= rules.Partitions && time.Since(c.recounted[topic]) >= recountInterval {
		if rules.Partitions, err = kafkaio.Partitions(ctx, c.Cluster, topic); err != nil {
			return weir.Fatal(err)
		}
		c.rules[topic], c.recounted[topic] = rules, time.Now()
	}
	if err := spec.CheckPartition(chosen, topic, rules.Partitions); err != nil {
		return &partitionError{err}
	}
	return nil
}

// These give each kind of failure a type to be chosen by.
type (
	topicError     struct{ error }
	partitionError struct{ error }
	nullKeyError   struct{ topic string }
	timestampError struct{ topic, reason string }
)

func (e *nullKeyError) Error() string {
	return fmt.Sprintf("the record has a null key, which topic %q refuses because it is compacted (cleanup.policy)", e.topic)
}

func (e *timestampError) Error() string {
	return fmt.Sprintf("the record cannot be written to topic %q: %s", e.topic, e.reason)
}
