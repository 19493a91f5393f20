package compose

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/keyed"
	"github.com/weirstream/weir/internal/compose/registry"
	"github.com/weirstream/weir/internal/compose/typecheck"
)

// A step with state is a dofn.Sender for each input, and then one dofn.Stateful in the global window.

var bytesType = reflect.TypeFor[[]byte]()

// sendWithTwin is [Chain.send] by key, for the chain and its twin. If enters is set, the twin gets what is resumed at the step.
func (c Chain) sendWithTwin(s beam.Scope, fn dofn.Sender, in, value reflect.Type, enters bool) (Chain, beam.PCollection, error) {
	if !c.grouped && c.windowing().Fn.Kind == window.SlidingWindows {
		return c, beam.PCollection{}, errors.New("its input is in sliding windows, so it might get an element once for each; " +
			"assign the windows behind this step, or give them to an aggregate")
	}
	entered := fn.Config
	if !enters {
		entered.Resume = nil
	}
	c, twin, err := c.fork(s, entered, in, forking{})
	if err != nil {
		return c, beam.PCollection{}, err
	}
	c, sent, err := c.send(s, new(fn), in, value)
	if err != nil || twin.tip == nil {
		return c, sent, err
	}
	fn.Config = twin.own(fn.Config)
	twin, resumed, err := twin.send(twin.scope, &fn, in, value)
	if err != nil {
		return c, sent, err
	}
	return c.withFailuresOf(twin), beam.Flatten(twin.scope, sent, resumed), nil
}

// send adds a sender of elements of the type in, whose KVs have values of the type value. The chain that it returns has no elements.
func (c Chain) send(s beam.Scope, fn *dofn.Sender, in, value reflect.Type) (Chain, beam.PCollection, error) {
	fn.Entry, fn.Paired = c.entry(in), c.paired
	outputs, err := parDo(s, c.shells.Sender(fn), c.input(), value)
	if err != nil {
		return c, beam.PCollection{}, err
	}
	c.tip = c.tip.after(fn.Config.Name, beam.PCollection{}, outputs[dofn.FailuresOutput])
	return c, outputs[dofn.ValuesOutput], nil
}

// keyConfig returns the config of a step's declared key function. It is made apart from
// that of the step's own function, so that a key's success does not reset that one's count of failures.
func (c Chain) keyConfig(step guard.StepConfig, key registry.Declaration, options []guard.Option) (guard.StepConfig, error) {
	config := guard.StepConfig{Name: step.Name, Step: key.Key, Origin: c.origin, Resume: step.Resume}
	if err := key.Check(); err != nil {
		return config, err
	}
	fn := guard.Functions[key.Key]
	if err := typecheck.Element(fn.Out); err != nil {
		return config, fmt.Errorf("its key type %w", err)
	}
	err := config.Configure(fn.In, slices.Concat(c.options, options))
	config.Outage, config.Concurrency = nil, guard.Concurrency{}
	return config, err
}

// sendByKey adds the sender of a step with one input, whose key function has been declared.
func (c Chain) sendByKey(s beam.Scope, step guard.StepConfig, key registry.Declaration, options []guard.Option) (Chain, beam.PCollection, error) {
	config, err := c.keyConfig(step, key, options)
	if err != nil {
		return c, beam.PCollection{}, err
	}
	return c.sendSide(s, config, keyed.Left, true)
}

// keepByKey adds the sender and the stateful part of a step that has one input and one output.
func (c Chain) keepByKey(s beam.Scope, fn *dofn.Stateful, step guard.StepConfig, key registry.Declaration, out reflect.Type, options []guard.Option) (Chain, error) {
	c, sent, err := c.sendByKey(s, step, key, options)
	if err == nil {
		c, _, err = c.keep(s, fn, out, sent)
	}
	return c, err
}

// sendSide adds the sender of one side of a step, given the config of its key function.
func (c Chain) sendSide(s beam.Scope, key guard.StepConfig, side keyed.Side, enters bool) (Chain, beam.PCollection, error) {
	c, sent, err := c.sendWithTwin(s, dofn.Sender{Config: key, Keying: &dofn.Keying{Side: side}}, guard.Functions[key.Step].In, bytesType, enters)
	if err == nil && sent.WindowingStrategy().Fn.Kind != window.GlobalWindows {
		sent = beam.WindowInto(s, window.NewGlobalWindows(), sent)
	}
	return c, sent, err
}

// originType returns the definition of the type variable X, for a DoFn that decodes the chain's origins.
func (c Chain) originType() []beam.Option {
	if c.origin == "" {
		return nil
	}
	return []beam.Option{beam.TypeDefinition{Var: beam.XType, T: failure.Formatters[c.origin].ElementType()}}
}

// receive adds a receiver of KVs that have the chain's origins as their keys.
func (c Chain) receive(s beam.Scope, fn *dofn.Receiver, pairs beam.PCollection) (Chain, error) {
	outputs, err := parDo(s, c.shells.Receiver(fn), pairs, fn.Config.Pass.T, c.originType()...)
	if err != nil {
		return c, err
	}
	return c.continued(fn.Config.Name, outputs, &fn.Demand), nil
}

// keep adds the stateful DoFn, with outputs of the type out, behind its senders.
func (c Chain) keep(s beam.Scope, fn *dofn.Stateful, out reflect.Type, sent ...beam.PCollection) (Chain, []beam.PCollection, error) {
	fn.Config.KeepOrder()
	in := beam.Flatten(s, sent...)
	fn.Endless = isEndless(in)
	outputs, err := parDo(s, c.shells.Stateful(fn), in, out, c.originType()...)
	if err != nil {
		return c, nil, err
	}
	return c.continued(fn.Config.Name, outputs, &fn.Demand), outputs, nil
}

// layout describes what a step of some kind stores of the chain's elements, whose key function has been declared.
func (c Chain) layout(kind string, key registry.Declaration) dofn.Layout {
	fn := guard.Functions[key.Key]
	return dofn.Layout{"kind": {Kind: kind}, "key": {Types: []reflect.Type{fn.Out}}, "element": {Types: []reflect.Type{fn.In}}, "origin": dofn.OriginPart(c.origin)}
}

// DedupeStep returns the step that drops elements whose declared key has been seen within span.
func DedupeStep(key registry.Declaration, span time.Duration) Step {
	return Step{declaration: key, keyed: func(c Chain, name string, options []guard.Option) (Chain, error) {
		if span < 0 {
			return c, fmt.Errorf("its span of %v is negative", span)
		}
		t, s := guard.Functions[key.Key].In, c.scope.Scope(name)
		config, err := c.configure(name, "", t, options, takesLateness)
		if err = errors.Join(err, checkSurvivesConfig(t)); err != nil {
			return c, err
		}
		spec := keyed.Spec{Dedupe: &keyed.Dedupe{Span: span, Lateness: *cmp.Or(config.Lateness, &span)}}
		fn := dofn.NewStateful(spec, config.Passing(t), key.Key, c.layout("dedupe", key))
		c, err = c.keepByKey(s, fn, config, key, t, options)
		if err == nil && isOpen(config.Resume) {
			return c.enterPast(s, config, t)
		}
		return c, err
	}}
}

// OwnLogic is what weir.KeyedFn has declared.
type OwnLogic struct {
	// Process and OnTimer are blueprints. The second is the zero value if there is no such method.
	Key, Process, OnTimer registry.Declaration
	Out                   reflect.Type
	// Cells describes the struct's state by the names of its fields.
	Cells  dofn.Layout
	Clocks dofn.Alarms
}

// Step returns the step that runs the logic, given the struct step of its Process.
func (o OwnLogic) Step(step Step) Step {
	step.keyed = func(c Chain, name string, options []guard.Option) (Chain, error) {
		if err := o.Key.Check(); err != nil {
			return c, err
		}
		key, s := guard.Functions[o.Key.Key], c.scope.Scope(name)
		config, err := c.configure(name, o.Process.Key, key.In, options, takesLateness)
		if err != nil {
			return c, err
		}
		fn := dofn.NewStateful(keyed.Spec{Own: &keyed.Own{Lateness: config.Lateness}}, config, o.Key.Key, c.layout("keyed step", o.Key))
		fn.Fields = step.fields
		if o.Clocks.InProcessingTime {
			fn.Alarms = o.Clocks
		}
		for field, part := range o.Cells {
			fn.Stores("field "+field, part)
		}
		if o.OnTimer.Key != "" {
			fn.Timer = new(config.ForKey(key.Out, slices.Concat(c.options, options)))
			fn.Timer.Step = o.OnTimer.Key
		}
		return c.keepByKey(s, fn, config, o.Key, o.Out, options)
	}
	return step
}
