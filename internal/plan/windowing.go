package plan

import (
	"errors"
	"fmt"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/weirstream/weir/internal/element"
	"github.com/weirstream/weir/internal/window"
)

func (b *builder) windowingOf(collectionID string) *pipepb.WindowingStrategy {
	return b.components.GetWindowingStrategies()[b.components.GetPcollections()[collectionID].GetWindowingStrategyId()]
}

func (b *builder) windowing(id string) (element.WindowCoder, window.Strategy, error) {
	ws, ok := b.components.GetWindowingStrategies()[id]
	if !ok {
		return 0, window.Strategy{}, fmt.Errorf("the pipeline has no windowing strategy %q", id)
	}
	fn, err := windowFn(ws.GetWindowFn())
	if err != nil {
		return 0, window.Strategy{}, err
	}
	strategy := window.Strategy{
		Fn: fn, Lateness: min(max(window.Time(ws.GetAllowedLateness()), 0), 2*window.MaxTime),
		Accumulates:      ws.GetAccumulationMode() == pipepb.AccumulationMode_ACCUMULATING,
		EmitsEmptyOnTime: ws.GetOnTimeBehavior() == pipepb.OnTimeBehavior_FIRE_ALWAYS,
		EmitsEmptyLast:   ws.GetClosingBehavior() == pipepb.ClosingBehavior_EMIT_ALWAYS,
		Stamp:            stamps[ws.GetOutputTime()],
	}
	if ws.GetAccumulationMode() == pipepb.AccumulationMode_RETRACTING {
		return 0, strategy, unsupported("retracting panes")
	}
	if strategy.Trigger, err = rootTrigger(ws.GetTrigger()); err != nil {
		return 0, strategy, err
	}
	switch urn := b.components.GetCoders()[ws.GetWindowCoderId()].GetSpec().GetUrn(); urn {
	case urnGlobalWindowCoder:
		return element.GlobalWindows, strategy, nil
	case urnIntervalWindowCoder:
		return element.IntervalWindows, strategy, nil
	default:
		return 0, strategy, unsupported("the window coder " + urn)
	}
}

var stamps = map[pipepb.OutputTime_Enum]window.Stamp{
	pipepb.OutputTime_EARLIEST_IN_PANE: window.Earliest,
	pipepb.OutputTime_LATEST_IN_PANE:   window.Latest,
}

// windowFn reads a window function, or the Go SDK's mapping to a side input's windows.
func windowFn(spec *pipepb.FunctionSpec) (window.Fn, error) {
	var fn window.Fn
	var err error
	switch spec.GetUrn() {
	case "beam:window_fn:global_windows:v1", "beam:go:windowmapping:global:v1":
		return fn, nil
	case "beam:window_fn:fixed_windows:v1", "beam:go:windowmapping:fixed:v1":
		var p pipepb.FixedWindowsPayload
		err = proto.Unmarshal(spec.GetPayload(), &p)
		fn = window.Fn{Kind: window.FixedWindows, Size: millis(p.GetSize())}
	case "beam:window_fn:sliding_windows:v1", "beam:go:windowmapping:sliding:v1":
		var p pipepb.SlidingWindowsPayload
		err = proto.Unmarshal(spec.GetPayload(), &p)
		fn = window.Fn{Kind: window.SlidingWindows, Size: millis(p.GetSize()), Period: millis(p.GetPeriod())}
	case "beam:window_fn:session_windows:v1":
		var p pipepb.SessionWindowsPayload
		err = proto.Unmarshal(spec.GetPayload(), &p)
		fn = window.Fn{Kind: window.SessionWindows, Size: millis(p.GetGapSize())}
	default:
		return fn, unsupported("the window function " + spec.GetUrn())
	}
	switch {
	case err != nil:
		return fn, fmt.Errorf("reading its window function: %w", err)
	case fn.Size <= 0 || fn.Kind == window.SlidingWindows && fn.Period <= 0:
		return fn, errors.New("a window's size, period or gap must be at least a millisecond")
	}
	return fn, nil
}

func millis(d *durationpb.Duration) window.Time { return window.Time(d.AsDuration().Milliseconds()) }
