package compose

import (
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
// Every step that Weir runs is exactly one ParDo, with or without an origin. The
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
	if step.transform != nil {
		return c.applyTransform(name, step, in, out, options)
	}
	if err := step.declaration.Check(); err != nil {
		return c, err
	}
	if err := typecheck.Element(out); err != nil {
		return c, fmt.Errorf("its output type %w", err)
	}
	config := guard.StepConfig{Name: name, Step: step.declaration.Key, Origin: c.origin}
	if err := config.Configure(in, slices.Concat(c.options, options)); err != nil {
		return c, err
	}

	if config.Outage != nil {
		if err := typecheck.Shuffled(c.input().Type()); err != nil {
			return c, fmt.Errorf("PauseOnOutage has its input encoded, and %w", err)
		}
	}
	return c.add(c.scope.Scope(name), config, step, in, out)
}

// add puts the ParDo of a step in the scope s.
func (c Chain) add(s beam.Scope, config guard.StepConfig, step Step, in, out reflect.Type) (Chain, error) {
	var entry dofn.OriginEntry
	if c.copyOrigin {
		entry.Copy = guard.TypeInConfig(in)
	}
	doFn, demand, err := c.doFn(config, entry, step)
	if err != nil {
		return c, err
	}
	parDoOptions := []beam.Option{beam.TypeDefinition{Var: beam.UType, T: out}}
	for _, side := range step.sides {
		parDoOptions = append(parDoOptions, beam.SideInput{Input: side})
	}
	outputs, err := beam.TryParDo(s, doFn, c.input(), parDoOptions...)
	if err != nil {
		return c, fmt.Errorf("it does not suit Beam: %w", err)
	}

	c.tip = c.tip.after(config.Name, outputs[dofn.ValuesOutput], outputs[dofn.FailuresOutput])
	if c.origin != "" {
		c.tip.pairs, c.tip.demand = outputs[dofn.PairsOutput], demand
		c.paired, c.copyOrigin = true, false
	}
	return c, nil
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
	c.tip = c.tip.after(name, shuffled, beam.PCollection{})
	if c.paired {
		c.tip.scope, c.tip.pairs, c.tip.values = s, shuffled, beam.PCollection{}
	}
	return c
}
