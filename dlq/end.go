package dlq

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

var checkRecord = weir.StructFn[*recordCheck]()

// EndInTopic writes a chain's records to a topic, as [kafkaio.Write] does with these
// options, and returns the failures of all the chain's steps.
//
// It first adds the step "EndInTopic(topic)", which fails for each record at which
// the write would stop the job. The failure's type says why:
//
//   - *dlq.tooLargeError: it is too large, as for [CheckSize].
//   - *dlq.nullKeyError: it has a null key, and the topic is compacted.
//   - *dlq.timestampError: its timestamp cannot be written, or is further from the clock
//     than the topic allows. A tenth of the topic's bound, and at most ten seconds, is kept as a margin.
//     A topic with a compression.type of its own also refuses times before 1970.
//
// A worker reads the topic's settings when it sets the step up, and the job fails if
// Kafka does not answer. If it may not describe them it logs a warning, takes Kafka's
// default size, and cannot tell which keys and timestamps the topic's settings refuse.
func EndInTopic(s beam.Scope, cluster kafkaio.Cluster, topic string, chain weir.Composer[kafkaio.Record], opts ...kafkaio.WriteOption) beam.PCollection {
	// The check waits for nothing, and each of a concurrent step's instances would ask Kafka.
	result := weir.Apply(chain, "EndInTopic("+topic+")", checkRecord(&recordCheck{Cluster: cluster, Topic: topic}), weir.Concurrent(1)).Result()
	kafkaio.Write(s, cluster, topic, result.Output, opts...)
	return result.Failures
}

type recordCheck struct {
	Cluster kafkaio.Cluster
	Topic   string

	rules spec.Rules
	now   func() time.Time
}

// Setup asks Kafka, so that a slow answer counts against no record's time limit.
func (c *recordCheck) Setup(ctx context.Context) (err error) {
	c.now = spec.BrokerClock(ctx)
	ask := spec.AskRules.(func(context.Context, kafkaio.Cluster, string) (spec.Rules, error))
	if c.rules, err = ask(ctx, c.Cluster, c.Topic); err == nil && !c.rules.Known {
		log.Warnf(ctx, "dlq: cannot tell which records topic %q refuses, so one of those would stop the job; allow DescribeConfigs on it", c.Topic)
	}
	return err
}

func (c *recordCheck) Process(_ context.Context, record kafkaio.Record, emit func(kafkaio.Record)) error {
	if size := record.Size(); size > c.rules.Size {
		return &tooLargeError{c.Topic, size, c.rules.Size}
	}
	if record.Key == nil && c.rules.NeedsKey {
		return &nullKeyError{c.Topic}
	}
	if err := c.rules.CheckTimestamp(record.Timestamp, c.now()); err != nil {
		return &timestampError{c.Topic, err.Error()}
	}
	emit(record)
	return nil
}

type nullKeyError struct{ topic string }

func (e *nullKeyError) Error() string {
	return fmt.Sprintf("the record has a null key, which topic %q refuses because it is compacted (cleanup.policy)", e.topic)
}

type timestampError struct{ topic, reason string }

func (e *timestampError) Error() string {
	return fmt.Sprintf("the record cannot be written to topic %q: %s", e.topic, e.reason)
}
