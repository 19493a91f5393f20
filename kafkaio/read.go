package kafkaio

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/wire"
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
	Cluster Cluster
	// Topic is empty in a read of many, which has Topics.
	Topic       string
	Topics      *wire.TopicSet `json:",omitempty"`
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

func newSource(cluster Cluster, topic string, opts []ReadOption) (source, error) {
	src := source{Cluster: cluster, Topic: topic}
	err := cmp.Or(spec.CheckTopicNames(topic), src.prepare(opts))
	return src, err
}

func (s *source) prepare(opts []ReadOption) (err error) {
	s.IdleTimeout = defaultIdleTimeout
	for _, opt := range opts {
		if opt.apply == nil {
			return errors.New("an option is a zero value")
		}
		if err := opt.apply(s); err != nil {
			return err
		}
	}
	s.resolved, err = s.Cluster.check()
	return err
}

// failed names the read's topics in an error.
func (s *source) failed(err error) error {
	if s.Topics != nil {
		return fmt.Errorf("reading the topics %v: %w", s.Topics, err)
	}
	return conn.TopicError("reading", s.Topic, err)
}

// inTopic names the topic of an error, if failed will not.
func (s *source) inTopic(topic string, err error) error {
	if s.Topics != nil && err != nil {
		return conn.TopicError("in", topic, err)
	}
	return err
}

func (s *source) native() spec.Read {
	read := spec.Read{
		Cluster: s.resolved, Topic: s.Topic, Topics: s.Topics, Start: s.Start, Bounded: s.Bounded, Table: s.Table,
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
