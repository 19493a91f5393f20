package gosdk

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/plan"
)

// CheckTopics runs the checks of a planned pipeline's Kafka steps. A DoFn's own Setup would wait for its first element.
func CheckTopics(ctx context.Context, p *beam.Pipeline, log *slog.Logger) error {
	edges, _, err := p.Build()
	if err != nil {
		return fmt.Errorf("the pipeline is invalid: %w", err)
	}
	for _, edge := range edges {
		if edge.DoFn == nil {
			continue
		}
		if fn, ok := edge.DoFn.Recv.(spec.Checker); ok {
			if err := fn.WeirCheck(ctx, log); err != nil {
				return fmt.Errorf("step %q: %w", stepOf(edge), err)
			}
		}
	}
	return nil
}

// deadLettersOf returns a write for each of a pipeline's dead-letter topics.
func deadLettersOf(p *beam.Pipeline) (all []spec.Write, err error) {
	edges, _, err := p.Build()
	for _, edge := range edges {
		sink, isSink := offlineNativeOf(edge.DoFn).(*plan.Sink)
		if isSink && sink.DeadLetters && !slices.ContainsFunc(all, func(w spec.Write) bool { return w.Topic == sink.Topic }) {
			all = append(all, sink.Write)
		}
	}
	return all, err
}
