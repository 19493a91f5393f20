package dlq

import (
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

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
//   - *dlq.partitionError: under [kafkaio.ToPartition], the topic has no such partition.
//
// A worker reads the topic's settings when it sets the step up, and the job fails if
// Kafka does not answer. If it may not describe them it logs a warning, takes Kafka's
// default size, and cannot tell which keys and timestamps the topic's settings refuse.
func EndInTopic(s beam.Scope, cluster kafkaio.Cluster, topic string, chain weir.Composer[kafkaio.Record], opts ...kafkaio.WriteOption) beam.PCollection {
	result := checked(chain, "EndInTopic("+topic+")", &recordCheck{Cluster: cluster, Topic: topic}, opts)
	kafkaio.Write(s, cluster, topic, result.Output, opts...)
	return result.Failures
}

// EndInTopics is [EndInTopic] for records that each name their topic, as [kafkaio.WriteTopics] takes them.
// Its step is "EndInTopics", and a record that names none of the given topics fails with *dlq.topicError.
func EndInTopics(s beam.Scope, cluster kafkaio.Cluster, topics []string, chain weir.Composer[kafkaio.Record], opts ...kafkaio.WriteOption) beam.PCollection {
	result := checked(chain, "EndInTopics", &recordCheck{Cluster: cluster, Topics: slices.Compact(slices.Sorted(slices.Values(topics)))}, opts)
	kafkaio.WriteTopics(s, cluster, topics, result.Output, opts...)
	return result.Failures
}

func checked(chain weir.Composer[kafkaio.Record], name string, check *recordCheck, opts []kafkaio.WriteOption) weir.Result {
	check.ToPartition = spec.ChoosesPartition.(func([]kafkaio.WriteOption) bool)(opts)
	// The check waits for nothing, and each of a concurrent step's instances would ask Kafka.
	return weir.Apply(chain, name, checkRecord(check), weir.Concurrent(1)).Result()
}
