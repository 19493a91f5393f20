package compose

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/registry"
	"github.com/weirstream/weir/internal/compose/typecheck"
)

// Chain is a weir.Composer without its type, so a new element type costs the
// compiler next to nothing. It is a value: each method changes its own copy. Its
// methods panic when they are misused, as the Composer's do.
//
// Every step without state is exactly one ParDo, with or without an origin. The
// first step after WithOrigin pairs its outputs with its own input. From there on
// a step has two outputs for its values, one with the origin and one without, and
// feeds only those that the rest of the pipeline asks for. So no ParDo is spent on
// attaching or dropping the origin, and a step that is both continued and ended
// runs once.
type Chain struct {
	shells  *Shells
	scope   beam.Scope
	tip     *tip
	options []guard.Option // for every later step

	origin     string // the key of the origin's formatter; empty if untracked
	copyOrigin bool   // The next step gets a copy of its input.
	paired     bool   // The tip's pairs hold the current origin.
	grouped    bool   // The windows are those of an aggregate's results, each of which is in one.
}

// WithOrigin makes the current elements the origins, which a declared formatter shows.
func (c Chain) WithOrigin(origin registry.Declaration) Chain {
	return c.withOrigin("WithOrigin", origin, false)
}

// WithCopiedOrigin is [Chain.WithOrigin], but the next step gets a copy of its input.
func (c Chain) WithCopiedOrigin(origin registry.Declaration) Chain {
	return c.withOrigin("WithCopiedOrigin", origin, true)
}

func (c Chain) withOrigin(call string, origin registry.Declaration, copied bool) Chain {
	c.mustBeStarted(call)
	refuse(call, origin.Check())
	c.origin, c.copyOrigin, c.paired = origin.Key, copied, false
	return c
}

// WithoutOrigin ends the tracking of origins.
func (c Chain) WithoutOrigin() Chain {
	c.origin, c.copyOrigin, c.paired = "", false, false
	return c
}

// With gives options to every later step.
func (c Chain) With(options []guard.Option) Chain {
	c.mustBeStarted("With")
	if guard.Given(options).Later != nil {
		refuse("With", errors.New("weir.RetryLaterFn makes a step with state of each that has it; give it to one step, in weir.Apply"))
	}
	refuse("With", c.checkHeaders(options, dofn.RecordType))
	c.options = slices.Concat(c.options, options)
	return c
}

// Apply adds a step from the type in to the type out.
func (c Chain) Apply(name string, step Step, in, out reflect.Type, options []guard.Option) Chain {
	next, err := c.apply(name, step, in, out, options)
	refuseStep(name, err)
	return next
}

func (c Chain) apply(name string, step Step, in, out reflect.Type, options []guard.Option) (Chain, error) {
	if err := c.checkName(name); err != nil {
		return c, err
	}
	if step.transform != nil && step.passesOrigins {
		return c.applyTransformWithOrigins(name, step, in, out, options)
	} else if step.transform != nil {
		return c.applyTransform(name, step, in, out, options)
	}
	if err := cmp.Or(step.check(out), c.checkHeaders(options, out)); err != nil {
		return c, err
	}
	if step.keyed != nil {
		return step.keyed(c, name, options)
	}
	if guard.Given(options).Later != nil {
		return c.applyLater(name, step, in, out, options)
	}
	config, err := c.configure(name, step.declaration.Key, in, slices.Concat(step.defaults, options), takesConcurrent)
	if err != nil {
		return c, err
	}
	return c.addWithTwin(c.scope.Scope(name), config, step, in, out)
}

// configure returns the config of a step that calls a declared function, with the chain's options and its own.
func (c Chain) configure(name, function string, in reflect.Type, options []guard.Option, takes specialOptions) (guard.StepConfig, error) {
	config := guard.StepConfig{Name: name, Step: function, Origin: c.origin}
	if err := config.Configure(in, slices.Concat(c.options, options)); err != nil {
		return config, err
	}
	if takes&takesConcurrent == 0 {
		config.Concurrency = guard.Concurrency{} // It is the chain's, and meant for other steps.
	}
	if config.Outage != nil {
		if err := typecheck.Shuffled(c.withoutTwin().input().Type()); err != nil {
			return config, fmt.Errorf("PauseOnOutage has its input encoded, and %w", err)
		}
	}
	config.Resume = c.entryFor(&config, in)
	return config, takes.check(options)
}

// add puts the ParDo of a step in the scope s.
func (c Chain) add(s beam.Scope, config guard.StepConfig, step Step, in, out reflect.Type) (Chain, error) {
	doFn, demand, err := c.doFn(config, c.entry(in), step)
	if err != nil {
		return c, err
	}
	outputs, err := parDo(s, doFn, c.input(), out, step.sideInputs()...)
	if err != nil {
		return c, err
	}
	return c.continued(config.Name, outputs, demand), nil
}

// entry says how the origin enters the next step, whose input has the type in.
func (c Chain) entry(in reflect.Type) (entry dofn.OriginEntry) {
	if c.copyOrigin {
		entry.Copy = guard.TypeInConfig(in)
	}
	return entry
}

// parDo adds a DoFn whose type variable U is out.
func parDo(s beam.Scope, doFn any, in beam.PCollection, out reflect.Type, options ...beam.Option) ([]beam.PCollection, error) {
	outputs, err := beam.TryParDo(s, doFn, in, append(options, beam.TypeDefinition{Var: beam.UType, T: out})...)
	if err != nil {
		return nil, fmt.Errorf("it does not suit Beam: %w", err)
	}
	return outputs, nil
}

// continued returns the chain behind a ParDo that has a step's usual outputs.
func (c Chain) continued(name string, outputs []beam.PCollection, demand *dofn.OutputDemand) Chain {
	c.tip = c.tip.after(name, outputs[dofn.ValuesOutput], outputs[dofn.FailuresOutput])
	if c.origin != "" {
		c.tip.pairs, c.tip.demand = outputs[dofn.PairsOutput], demand
		c.paired, c.copyOrigin = true, false
	}
	return c
}

// doFn picks the DoFn that runs the next step.
func (c Chain) doFn(config guard.StepConfig, entry dofn.OriginEntry, step Step) (any, *dofn.OutputDemand, error) {
	switch {
	case step.isPooled(config):
		return c.pool(config, entry, step)
	case step.hosted:
		fn := &dofn.Host{Config: config, Entry: entry, Paired: c.paired, Fields: step.fields}
		return c.shells.Host(fn), &fn.Demand, fn.Check(len(step.sides))
	case len(step.sides) > 0:
		return nil, nil, errNoSideInputs
	case c.origin == "":
		return c.shells.Plain(&dofn.Plain{Config: config}), nil, nil
	case !c.paired:
		fn := &dofn.First{Config: config, Entry: entry}
		return c.shells.First(fn), &fn.Demand, nil
	default:
		fn := &dofn.Tracked{Config: config}
		return c.shells.Tracked(fn), &fn.Demand, nil
	}
}

// input returns the collection that the next transform reads.
func (c Chain) input() beam.PCollection {
	if c.paired {
		return c.tip.withOrigins()
	}
	return c.tip.output()
}

// Reshuffle adds a reshuffle, through which each element takes its origin along.
func (c Chain) Reshuffle(name string) Chain {
	refuseStep(name, c.checkName(name))
	s := c.scope.Scope(name)
	refuseStep(name, typecheck.Shuffled(c.input().Type()))
	shuffled, err := beam.TryReshuffle(s, c.input())
	refuseStep(name, err)
	return c.carried(s, name, shuffled)
}

// carried returns the chain behind a transform that passes its input on as it is, and cannot fail.
func (c Chain) carried(s beam.Scope, name string, out beam.PCollection) Chain {
	c.tip = c.tip.after(name, out, beam.PCollection{})
	if c.paired {
		c.tip.scope, c.tip.pairs, c.tip.values = s, out, beam.PCollection{}
	}
	return c
}
