package compose

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"

	"github.com/weirstream/weir/internal/compose/guard"
)

// WindowInto adds a step that passes its elements of type t on, and assigns windows to its
// outputs. A runner makes a failure of that step of each element that is too late for them.
func (c Chain) WindowInto(name string, t reflect.Type, fn *window.Fn, opts []beam.WindowIntoOption) Chain {
	next, err := c.windowInto(name, t, fn, opts)
	refuseStep(name, err)
	return next
}

func (c Chain) windowInto(name string, t reflect.Type, fn *window.Fn, opts []beam.WindowIntoOption) (Chain, error) {
	if err := c.checkName(name); err != nil {
		return c, err
	}
	if err := checkWindows(fn); err != nil {
		return c, err
	}
	if err := checkSurvivesConfig(t); err != nil {
		return c, err
	}
	all := guard.StepConfig{Name: name}
	if err := all.Configure(t, c.options); err != nil {
		return c, err
	}
	// The step calls no code of the user's, so only the options that shape a failure apply.
	windowing := &guard.Windowing{Fn: *fn}
	config := guard.StepConfig{Name: name, Origin: c.origin, Input: all.Input, Encode: all.Encode, Windowing: windowing, Pass: &beam.EncodedType{T: t}}
	config.Resume = c.entryFor(&all, t)
	s := c.scope.Scope(name)
	c, err := c.rejoined(s, config, t, false)
	if err == nil {
		c, err = c.add(s, config, Step{}, t, t)
	}
	if err != nil {
		return c, err
	}
	c.grouped = false
	c.assignWindows(s, fn, opts)
	return c, noteLateness(windowing, c.tip.values)
}

// assignWindows follows a step, which feeds only the output that is asked for. So the other assignment costs nothing.
func (c Chain) assignWindows(s beam.Scope, fn *window.Fn, opts []beam.WindowIntoOption) {
	c.tip.values = beam.WindowInto(s, fn, c.tip.values, opts...)
	if c.tip.pairs.IsValid() {
		c.tip.pairs = beam.WindowInto(s, fn, c.tip.pairs, opts...)
	}
}

// noteLateness completes the config of the step before a collection's windows, and checks those.
func noteLateness(windowing *guard.Windowing, windowed beam.PCollection) error {
	// Beam's options can be read only from their result. As with dofn.OutputDemand, the DoFn is not yet serialised.
	strategy := windowed.WindowingStrategy()
	windowing.Lateness = time.Duration(strategy.AllowedLateness) * time.Millisecond
	return checkKeepsAll(strategy)
}

func checkWindows(fn *window.Fn) error {
	if fn == nil {
		return errors.New("its window function is nil; make one with Beam's package window, such as window.NewFixedWindows")
	}
	lengths, known := map[window.Kind][]time.Duration{
		window.GlobalWindows: nil, window.FixedWindows: {fn.Size}, window.SlidingWindows: {fn.Size, fn.Period}, window.Sessions: {fn.Gap},
	}[fn.Kind]
	switch {
	case !known:
		return fmt.Errorf("its window function is of the unknown kind %q; make one with Beam's package window", fn.Kind)
	case slices.ContainsFunc(lengths, func(d time.Duration) bool { return d < time.Millisecond }):
		return fmt.Errorf("its windows, %v, have a length under a millisecond, which is Beam's unit of time", fn)
	case fn.Kind == window.SlidingWindows && fn.Period > fn.Size:
		return fmt.Errorf("its windows of %v start every %v, so an element between two would be in none and be lost; "+
			"window.NewSlidingWindows takes the period first, and then the size", fn.Size, fn.Period)
	}
	return nil
}

// checkSurvivesConfig refuses a type that a worker would take for another. Other steps have theirs from a declaration.
func checkSurvivesConfig(t reflect.Type) error {
	if encoded, err := graphx.EncodeType(t); err == nil {
		if decoded, err := graphx.DecodeType(encoded); err == nil && decoded == t {
			return nil
		}
	}
	return fmt.Errorf("a worker could not tell its element type, %v; give the type a name, and declare a step of it or pass it to beam.RegisterType", t)
}

// checkKeepsAll refuses a strategy under which a grouping could drop an element that is not late.
func checkKeepsAll(strategy *window.WindowingStrategy) error {
	switch {
	case strategy.AllowedLateness < 0:
		return errors.New("its allowed lateness is negative; use 0 for none")
	case !canFinish(strategy.Trigger, strategy.AllowedLateness > 0):
		return nil
	}
	remedy := "wrap it in trigger.Repeat"
	if _, atEnd := strategy.Trigger.(*trigger.AfterEndOfWindowTrigger); atEnd {
		remedy = "give it a late firing, such as LateFiring(trigger.Always()), or allow no lateness"
	}
	return fmt.Errorf("its trigger, %v, can finish while a window is open, and the window's later elements would be dropped with no failure; %s", strategy.Trigger, remedy)
}

// canFinish reports whether a trigger can fire for the last time before its window expires.
func canFinish(t trigger.Trigger, allowsLateness bool) bool {
	switch t := t.(type) {
	case nil, trigger.DefaultTrigger, *trigger.DefaultTrigger, *trigger.AlwaysTrigger, *trigger.NeverTrigger, *trigger.RepeatTrigger:
		return false
	case *trigger.AfterEndOfWindowTrigger:
		return allowsLateness && t.Late() == nil
	case *trigger.AfterEachTrigger:
		return !slices.ContainsFunc(t.Subtriggers(), func(part trigger.Trigger) bool { return !canFinish(part, allowsLateness) })
	}
	return true
}
