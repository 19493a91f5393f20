package kafkaio

import (
	"errors"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Write sends a PCollection of [Record] to a topic, which must exist.
//
// A record with a key goes to the partition that the Java client would choose. One
// with a null key goes to its own Partition, modulo the topic's count, if it has
// a Topic, and otherwise to one partition for each writer. So the records of a
// source partition keep their order through steps with no shuffle.
//
// On Weir each record is written exactly once, with the runner's credentials, and
// a topic on another cluster than the runner's needs [AtLeastOnce]. On other
// runners each is written at least once. A record over the topic's limit fails the job.
//
// Like Beam's own transforms, it panics if its arguments are invalid.
func Write(s beam.Scope, cluster Cluster, topic string, records beam.PCollection, opts ...WriteOption) {
	fn, err := newWriteFn(cluster, topic, records, opts)
	if err != nil {
		panic(fmt.Errorf("kafkaio.Write to topic %q: %w", topic, err))
	}
	beam.ParDo0(s.Scope("kafkaio.Write("+topic+")"), fn, records)
}

// WriteOption changes what [Write] does.
type WriteOption struct{ apply func(*writeFn) }

// AtLeastOnce writes outside Weir's transactions, with the credentials of the
// write's own [Cluster], which may then be any. A crash or a rebalance can write
// a record twice. On other runners it changes nothing.
func AtLeastOnce() WriteOption { return WriteOption{func(fn *writeFn) { fn.AtLeastOnce = true }} }

func newWriteFn(cluster Cluster, topic string, records beam.PCollection, opts []WriteOption) (fn *writeFn, err error) {
	if !records.IsValid() {
		return nil, errors.New("its input is not a valid PCollection")
	}
	if records.Type().Type() != recordType {
		return nil, fmt.Errorf("its input holds %v, not kafkaio.Record", records.Type())
	}
	fn = &writeFn{Cluster: cluster, Topic: topic}
	for _, opt := range opts {
		if opt.apply == nil {
			return nil, errors.New("an option is a zero value")
		}
		opt.apply(fn)
	}
	fn.resolved, err = cluster.check(topic)
	return fn, err
}
