package compose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/registry"
)

// AggregateStep returns the step that merges, by key and window, the accumulators that a declared function makes.
func AggregateStep(function, aggregator registry.Declaration, windows *window.Fn, opts []beam.WindowIntoOption) Step {
	return Step{declaration: function, keyed: func(c Chain, name string, options []guard.Option) (Chain, error) {
		if err := cmp.Or(aggregator.Check(), checkWindows(windows)); err != nil {
			return c, err
		}
		in, s, all := guard.Functions[function.Key].In, c.scope.Scope(name), slices.Concat(c.options, options)
		config, err := c.configure(name, function.Key, in, options, takesLateness)
		if err != nil {
			return c, err
		}
		config.Windowing = &guard.Windowing{Fn: *windows}
		aggregate := dofn.Aggregate{Name: name, Aggregator: aggregator.Key}
		c, partials, err := c.sendWithTwin(s, dofn.Sender{Config: config, Aggregate: new(aggregate)}, in, c.shells.Partial, true)
		if err != nil {
			return c, err
		}
		// A later pane has the group's whole result, as a later record of a compacted topic must.
		defaults := []beam.WindowIntoOption{beam.PanesAccumulate(), beam.AllowedLateness(*cmp.Or(config.Lateness, new(time.Duration)))}
		partials = beam.WindowInto(s, windows, partials, append(defaults, opts...)...)
		if err := noteLateness(config.Windowing, partials); err != nil {
			return c, err
		}
		merged, err := beam.TryCombinePerKey(s, c.shells.Combiner(&dofn.Combiner{Aggregate: aggregate}), partials)
		if err != nil {
			return c, fmt.Errorf("it does not suit Beam: %w", err)
		}

		declared := dofn.Aggregators[aggregator.Key]
		total := &dofn.Total{Config: guard.StepConfig{Name: name}.ForKey(declared.Key, all), Aggregate: aggregate, Origin: c.origin}
		outputs, err := parDo(s, c.shells.Total(total), merged, declared.Result)
		if err != nil {
			return c, err
		}
		c.grouped = true
		return c.WithoutOrigin().continued(name, outputs, nil), nil
	}}
}
