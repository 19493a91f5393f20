package kafkaio

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// Write sends a PCollection of [Record] to a topic, which must exist.
//
// A record with a key goes to the partition that the Java client would choose. One
// with a null key goes to its own Partition, modulo the topic's count, if it has
// a Topic, and otherwise to one partition for each writer. So the records of a
// source partition keep their order through steps with no shuffle. [ToPartition] lets the records choose.
//
// On Weir each record is written exactly once, with the runner's credentials, and
// a topic on another cluster than the runner's needs [AtLeastOnce]. On other
// runners each is written at least once. A record over the topic's limit fails the job.
//
// Like Beam's own transforms, it panics if its arguments are invalid.
func Write(s beam.Scope, cluster Cluster, topic string, records beam.PCollection, opts ...WriteOption) {
	fn := &writeFn{Cluster: cluster, Topic: topic}
	if err := fn.prepare([]string{topic}, records, opts); err != nil {
		panic(fmt.Errorf("kafkaio.Write to topic %q: %w", topic, err))
	}
	beam.ParDo0(s.Scope("kafkaio.Write("+topic+")"), fn, records)
}

// WriteTopics is [Write] for records that each name their topic, in their Topic field. That must be one
// of the given topics, which must all exist. A record that names another fails the job, unless
// dlq.EndInTopics has made it a dead letter. On Weir all the topics are written in one transaction.
//
// Records with a null key go to one partition for each writer.
func WriteTopics(s beam.Scope, cluster Cluster, topics []string, records beam.PCollection, opts ...WriteOption) {
	fn := &writeFn{Cluster: cluster, Topics: slices.Compact(slices.Sorted(slices.Values(topics)))}
	if err := fn.prepare(fn.Topics, records, opts); err != nil {
		panic(fmt.Errorf("kafkaio.WriteTopics: %w", err))
	}
	beam.ParDo0(s.Scope("kafkaio.WriteTopics"), fn, records)
}

// WriteOption changes what [Write] and [WriteTopics] do.
type WriteOption struct{ apply func(*writeFn) }

// AtLeastOnce writes outside Weir's transactions, with the credentials of the
// write's own [Cluster], which may then be any. A crash or a rebalance can write
// a record twice. On other runners it changes nothing.
func AtLeastOnce() WriteOption { return WriteOption{func(fn *writeFn) { fn.AtLeastOnce = true }} }

// ToPartition sends each record to the partition in its Partition field, whatever its key. One that the topic does
// not have fails the job, unless dlq.EndInTopic has made the record a dead letter. [Partitions] gives their number.
func ToPartition() WriteOption { return WriteOption{func(fn *writeFn) { fn.ToPartition = true }} }

func init() {
	spec.ChoosesPartition = func(opts []WriteOption) bool {
		var fn writeFn
		return fn.configure(opts) == nil && fn.ToPartition
	}
}

func (fn *writeFn) prepare(topics []string, records beam.PCollection, opts []WriteOption) (err error) {
	if !records.IsValid() {
		return errors.New("its input is not a valid PCollection")
	}
	if records.Type().Type() != recordType {
		return fmt.Errorf("its input holds %v, not kafkaio.Record", records.Type())
	}
	if err := fn.configure(opts); err != nil {
		return err
	}
	if err := spec.CheckTopicNames(topics...); err != nil {
		return err
	}
	fn.resolved, err = fn.Cluster.check()
	return err
}

func (fn *writeFn) configure(opts []WriteOption) error {
	for _, opt := range opts {
		if opt.apply == nil {
			return errors.New("an option is a zero value")
		}
		opt.apply(fn)
	}
	return nil
}
