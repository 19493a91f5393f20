package compose

import (
	"reflect"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/resume"
)

// A Flatten before each resumable step would have the runner encode every element between any two steps. So resumed
// elements go through a twin: a second chain of the same steps, which joins the first where that is encoded anyway.

// entryFor returns the entry of the next step, or nil if that cannot be resumed.
func (c Chain) entryFor(config *guard.StepConfig, in reflect.Type) *resume.Entry {
	if !config.Resumable || c.origin != "" && !failure.Formatters[c.origin].KeepsRecords() || checkSurvivesConfig(in) != nil {
		return nil
	}
	// A bounded input has ended by the time that anyone reads its letters. Of other windows, an element's time does not say which it was in.
	if kind := c.windowing().Fn.Kind; !isEndless(c.withoutTwin().input()) || kind != window.GlobalWindows && kind != window.FixedWindows {
		return nil
	}
	_, name, _ := strings.Cut(c.scope.String()+"/"+config.Name, "/")
	return &resume.Entry{
		Name: name, Route: name, Form: dofn.FormOf(in), Masked: config.Input != "" && config.Encode == nil,
		Shape: resume.Shape{Tracked: c.origin != "", First: c.origin != "" && !c.paired},
	}
}

func isEndless(c beam.PCollection) bool {
	return strings.HasSuffix(c.String(), "unbounded}") // Beam has no other way to tell.
}

func isOpen(entry *resume.Entry) bool { return entry != nil && !entry.Masked }

func (c Chain) windowing() *window.WindowingStrategy {
	return c.withoutTwin().input().WindowingStrategy()
}

func (c Chain) withoutTwin() Chain {
	if c.tip.twin != nil {
		alone := *c.tip
		alone.twin, c.tip = nil, &alone
	}
	return c
}

// emptyTwin returns a twin with no elements, whose transforms go into the scope s.
func (c Chain) emptyTwin(s beam.Scope) Chain {
	c.scope, c.tip = s.Scope(resume.TwinScope), &tip{flow: new(flow)}
	if c.origin == "" {
		c.origin, c.paired = failure.HistoryOrigin.Key, true
	}
	return c
}

// own returns the config of a step for this chain, which may be a twin.
func (c Chain) own(config guard.StepConfig) guard.StepConfig {
	config.Origin = c.origin
	return config
}

// forking says what a step does with its twin.
type forking struct {
	// keepsWindows is set if the elements' windows must still be open.
	keepsWindows bool
	// rejoins is set if the step has no twin of its own, and takes the elements with the chain's.
	rejoins bool
}

// fork returns the chain without its resumed elements, and their twin, which has no tip if there are none. Besides
// those from earlier steps the twin has the ones of the step's entry, if that is open.
func (c Chain) fork(s beam.Scope, config guard.StepConfig, in reflect.Type, how forking) (main, twin Chain, err error) {
	var inputs []beam.PCollection
	// If the origin has changed since, the earlier ones join the chain here.
	if earlier := c.tip.twin; earlier != nil && (c.paired || c.origin == "" && earlier.origin == failure.HistoryOrigin.Key) {
		inputs, c = append(inputs, earlier.input()), c.withoutTwin()
	}
	if inputs == nil && !isOpen(config.Resume) {
		return c, Chain{}, nil
	}
	twin = c.emptyTwin(s)
	if !how.rejoins { // A first step's input then lacks the headers of the origin, and passes none on.
		twin.paired, twin.copyOrigin = true, false
	}
	if isOpen(config.Resume) {
		if twin, err = twin.enter(config, in, c.windowing(), how.keepsWindows && !c.grouped); err != nil || inputs == nil {
			return c, twin, err
		}
		inputs = append(inputs, twin.input())
	}
	return c, twin.carried(twin.scope, config.Name, beam.Flatten(twin.scope, inputs...)), nil
}

// enter returns the twin with the elements that are resumed at a step's entry, in their windows.
func (c Chain) enter(config guard.StepConfig, in reflect.Type, windowing *window.WindowingStrategy, gated bool) (Chain, error) {
	pass, windowed, paired, copyOrigin := c.own(config).Passing(in), windowing.Fn.Kind != window.GlobalWindows, c.paired, c.copyOrigin
	orders := readOrders(c.scope, config.Resume.Route, dofn.TypedEntry{Entry: config.Resume, In: in})
	if windowed {
		orders = beam.WindowInto(c.scope, windowing.Fn, orders) // Beam flattens failures only if their windows are alike.
	}
	c, err := c.resumed(&dofn.Resumer{Configs: []guard.StepConfig{pass}, AsOrigin: !paired}, orders, in)
	c.paired = paired
	if err == nil && windowed && gated {
		pass.Windowing = &guard.Windowing{Fn: *windowing.Fn, Lateness: time.Duration(windowing.AllowedLateness) * time.Millisecond}
		c, err = c.add(c.scope.Scope("gate"), pass, Step{}, in, in)
	}
	if err == nil && windowed {
		c.assignWindows(c.scope, windowing.Fn, nil)
	}
	c.paired, c.copyOrigin = paired, copyOrigin
	return c, err
}

func readOrders(s beam.Scope, route string, entries ...dofn.TypedEntry) beam.PCollection {
	return beam.ParDo(s, dofn.NewOrderRead(route, entries), beam.Impulse(s))
}

// resumed returns the twin behind a resumer whose outputs have the type out.
func (c Chain) resumed(fn *dofn.Resumer, orders beam.PCollection, out reflect.Type) (Chain, error) {
	outputs, err := parDo(c.scope, c.shells.Resumer(fn), orders, out, c.originType()...)
	if err != nil {
		return c, err
	}
	return c.continued(fn.Configs[0].Name, outputs, &fn.Demand), nil
}

// withTwin returns the chain with a twin's elements and failures. A twin without a tip has neither.
func (c Chain) withTwin(twin Chain) Chain {
	if twin.tip != nil {
		c = c.withFailuresOf(twin)
		c.tip.twin = &twin
	}
	return c
}

func (c Chain) withFailuresOf(twin Chain) Chain {
	joined := *c.tip
	joined.failures, joined.keyed, joined.allValues, joined.allPairs = beam.PCollection{}, beam.PCollection{}, beam.PCollection{}, beam.PCollection{}
	joined.stepFailures, c.tip = union(joined.stepFailures, twin.tip.stepFailures), &joined
	for _, failures := range twin.tip.stepFailures {
		joined.flow.add(failures)
	}
	return c
}

// rejoined returns the chain whose own elements are all that the next step must get, resumed or not.
func (c Chain) rejoined(s beam.Scope, config guard.StepConfig, in reflect.Type, keepsWindows bool) (Chain, error) {
	c, twin, err := c.fork(s, config, in, forking{keepsWindows, true})
	if err != nil || twin.tip == nil {
		return c, err
	}
	if c.tip.twin != nil {
		c = c.carried(s, config.Name, c.input())
	}
	return c.withTwin(twin), nil
}

// addWithTwin is [Chain.add] for the chain and for its twin.
func (c Chain) addWithTwin(s beam.Scope, config guard.StepConfig, step Step, in, out reflect.Type) (Chain, error) {
	if !step.mayHaveTwin(config) {
		c, err := c.rejoined(s, config, in, true)
		if err != nil {
			return c, err
		}
		return c.add(s, config, step, in, out)
	}
	c, twin, err := c.fork(s, config, in, forking{keepsWindows: true})
	if err == nil {
		c, err = c.add(s, config, step, in, out)
	}
	if err == nil && twin.tip != nil {
		twin, err = twin.add(twin.scope, twin.own(config), step, in, out)
	}
	return c.withTwin(twin), err
}
