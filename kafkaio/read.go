package kafkaio

import (
	"errors"
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/watermark"
)

// Read returns the committed records of a topic as a PCollection of [Record]. By
// default it starts at the earliest record and never ends, and a record's event
// time is its timestamp. Partitions that are added later are read from their beginning.
//
// Like Beam's own transforms, it panics if its arguments are invalid. What only a
// broker can tell, such as a missing topic or a wrong password, fails the job.
func Read(s beam.Scope, cluster Cluster, topic string, opts ...ReadOption) beam.PCollection {
	src, err := newSource(cluster, topic, opts)
	if err != nil {
		panic(fmt.Errorf("kafkaio.Read of topic %q: %w", topic, err))
	}
	return expandRead(s.Scope("kafkaio.Read("+topic+")"), src)
}

func expandRead(s beam.Scope, src source) beam.PCollection {
	// Beam takes a collection for unbounded if its DoFn can ask to be resumed.
	if src.Bounded {
		return beam.ParDo(s, &boundedReadFn{Source: src}, beam.Impulse(s))
	}
	return beam.ParDo(s, &endlessReadFn{Source: src}, beam.Impulse(s))
}

// source is the settings of a read. Its exported fields travel to the workers.
type source struct {
	Cluster     Cluster
	Topic       string
	Start       spec.Start
	StartMillis int64
	Bounded     bool
	Table       bool `json:",omitempty"`
	// EventTimeKey is empty if the records' timestamps are their event times.
	EventTimeKey            string
	OutOfOrder, IdleTimeout time.Duration
	FollowClock             bool
	SkipDeleted             bool
	MaxAhead, MaxJump       time.Duration `json:",omitempty"`

	// logged is on a worker, where it outlasts the read's checkpoints.
	logged watermark.LogQuota

	// These are set only in the process that builds the pipeline.
	resolved  spec.Cluster
	eventTime eventTimeFunc
}

func newSource(cluster Cluster, topic string, opts []ReadOption) (src source, err error) {
	src = source{Cluster: cluster, Topic: topic, IdleTimeout: defaultIdleTimeout}
	for _, opt := range opts {
		if opt.apply == nil {
			return src, errors.New("an option is a zero value")
		}
		if err := opt.apply(&src); err != nil {
			return src, err
		}
	}
	src.resolved, err = cluster.check(topic)
	return src, err
}

func (s *source) native() spec.Read {
	read := spec.Read{
		Cluster: s.resolved, Topic: s.Topic, Start: s.Start, Bounded: s.Bounded, Table: s.Table,
		OutOfOrder: s.OutOfOrder, IdleTimeout: s.IdleTimeout, FollowClock: s.FollowClock, SkipDeleted: s.SkipDeleted,
		MaxAhead: s.MaxAhead, MaxJump: s.MaxJump,
	}
	if s.Start == spec.AtTime {
		read.StartTime = time.UnixMilli(s.StartMillis)
	}
	if fn := s.eventTime; fn != nil {
		read.EventTime = func(r *spec.Record) (time.Time, bool) { return s.timeOf(fn, recordOf(r)) }
	}
	return read
}

func (s *source) rules() watermark.Rules {
	read := s.native()
	return read.Rules()
}
