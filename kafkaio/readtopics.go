package kafkaio

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/wire"
)

// ReadTopics is [Read] for several topics, as one collection with one watermark. Each record's Topic says where it is from.
//
// A topic that does not exist yet is read from its beginning once it does, and a warning says so. One that is
// deleted is left out from then on. With [StopAtEnd] they must all exist at the start.
//
// The step is called "kafkaio.ReadTopics" whatever its topics, so a deploy may change those: each keeps its positions,
// and a new one is read from its beginning. Give each further such read of a pipeline a scope of its own.
func ReadTopics(s beam.Scope, cluster Cluster, topics []string, opts ...ReadOption) beam.PCollection {
	src := source{Cluster: cluster, Topics: &wire.TopicSet{Names: slices.Compact(slices.Sorted(slices.Values(topics)))}}
	if err := cmp.Or(spec.CheckTopicNames(topics...), src.prepare(opts)); err != nil {
		panic(fmt.Errorf("kafkaio.ReadTopics: %w", err))
	}
	return expandReadOfMany(s, src)
}

// ReadPattern is [ReadTopics] for the topics whose whole names match a regular expression of package regexp, such
// as `orders\..*`. It looks for new ones every five seconds. Its step has the name of that function's.
//
// A pattern never matches Kafka's own topics, the application's internal ones, or any that the cluster's principal
// may not describe. On Weir one that matches a topic which the pipeline writes is refused; see [Except].
func ReadPattern(s beam.Scope, cluster Cluster, pattern string, opts ...ReadOption) beam.PCollection {
	src := source{Cluster: cluster, Topics: &wire.TopicSet{Pattern: pattern}}
	if err := cmp.Or(checkPattern(pattern), src.prepare(opts)); err != nil {
		panic(fmt.Errorf("kafkaio.ReadPattern of %#q: %w", pattern, err))
	}
	return expandReadOfMany(s, src)
}

// Except leaves out of a [ReadPattern] the topics whose whole names match another pattern. It may be given several times.
func Except(pattern string) ReadOption {
	return ReadOption{func(s *source) error {
		if !s.Topics.IsPattern() {
			return errors.New("the option Except is only for ReadPattern")
		}
		if err := checkPattern(pattern); err != nil {
			return fmt.Errorf("the option Except(%#q): %w", pattern, err)
		}
		if s.Topics.Except != "" {
			s.Topics.Except += "|"
		}
		s.Topics.Except += "(?:" + pattern + ")"
		return nil
	}}
}

func checkPattern(pattern string) error {
	if pattern == "" {
		return errors.New("the pattern is empty")
	}
	_, err := (&wire.TopicSet{Pattern: pattern}).Matcher()
	return err
}

func expandReadOfMany(s beam.Scope, src source) beam.PCollection {
	s = s.Scope("kafkaio.ReadTopics")
	if src.Bounded {
		return beam.ParDo(s, &boundedTopicsFn{Source: src}, beam.Impulse(s))
	}
	return beam.ParDo(s, &endlessTopicsFn{Source: src}, beam.Impulse(s))
}
