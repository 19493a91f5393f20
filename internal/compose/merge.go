package compose

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/guard"
)

// Merge flattens chains whose elements have the type t.
func (c Chain) Merge(name string, t reflect.Type, others []Chain) Chain {
	merged, err := c.merge(name, t, others)
	refuseStep(name, err)
	return merged
}

func (c Chain) merge(name string, t reflect.Type, others []Chain) (Chain, error) {
	all, merged := append([]Chain{c}, others...), c
	merged.options = nil
	for _, each := range all {
		switch err := each.checkName(name); {
		case err != nil:
			return c, err
		case each.origin != c.origin:
			return c, errors.New("the chains do not track the same Origin; give each the same one with WithOrigin, or call WithoutOrigin on all")
		}
		merged.paired, merged.copyOrigin = merged.paired || each.paired, merged.copyOrigin || each.copyOrigin
	}
	s := c.scope.Scope(name)
	var inputs []beam.PCollection
	var masks []guard.Option
	for _, each := range all {
		if merged.paired && !each.paired {
			var err error
			if each, err = each.pairUp(s, name, t); err != nil {
				return c, err
			}
		}
		inputs, merged.tip = append(inputs, each.input()), merged.tip.meet(each.tip)
		merged.options, masks = slices.Concat(each.options, merged.options), slices.Concat(guard.Masks(each.options), masks)
		merged.grouped = merged.grouped && each.grouped
		if first, windowing := inputs[0].WindowingStrategy(), each.input().WindowingStrategy(); !windowing.Equals(first) {
			return c, fmt.Errorf("one chain has the windows %v and another %v; give them the same with WindowInto", first.Fn, windowing.Fn)
		}
	}
	merged.options = append(merged.options, masks...) // One chain's DefaultInput must not unmask another's elements.
	flat, err := beam.TryFlatten(s, inputs...)
	merged.copyOrigin = merged.copyOrigin && !merged.paired
	return merged.carried(s, name, flat), err
}

// pairUp adds a step that does nothing but pair each element with itself as its origin.
func (c Chain) pairUp(s beam.Scope, name string, t reflect.Type) (Chain, error) {
	config, err := c.configure(name, "", t, nil, 0)
	if err = errors.Join(err, checkSurvivesConfig(t)); err != nil {
		return c, err
	}
	config.Resume = nil
	return c.add(s, config.Passing(t), Step{}, t, t)
}

// Branch adds a step from the type in to the type out. It also returns the chain of the elements for which that gives no output.
func (c Chain) Branch(name string, step Step, in, out reflect.Type, options []guard.Option) (taken, rest Chain) {
	taken, rest, err := c.branch(name, step, in, out, options)
	refuseStep(name, err)
	return taken, rest
}

func (c Chain) branch(name string, step Step, in, out reflect.Type, options []guard.Option) (taken, rest Chain, err error) {
	if !step.isCall() {
		return c, c, errors.New("a branch needs a step that is one call for each element, such as a weir.FilterFn or a weir.StructFn")
	}
	if err := errors.Join(c.checkName(name), step.check(out), checkSurvivesConfig(in)); err != nil {
		return c, c, err
	}
	config, err := c.configure(name, step.declaration.Key, in, options, 0)
	if err != nil {
		return c, c, err
	}
	s := c.scope.Scope(name)
	if c, err = c.rejoined(s, config, in, true); err != nil {
		return c, c, err
	}
	fn := &dofn.Host{Config: config, Entry: c.entry(in), Paired: c.paired, Fields: step.fields, Rest: new(dofn.Rest), IsFunction: !step.hosted}
	if err := fn.Check(len(step.sides)); err != nil {
		return c, c, err
	}
	outputs, err := parDo(s, c.shells.Host(fn), c.input(), out, step.sideInputs()...)
	if err != nil {
		return c, c, err
	}
	taken = c.continued(name, outputs, &fn.Demand)
	rest = taken
	values, pairs := fn.RestOutputs()
	rest.tip = taken.tip.after(name, outputs[values], beam.PCollection{})
	if pairs != dofn.NoOutput {
		rest.tip.pairs, rest.tip.demand = outputs[pairs], &fn.Rest.Demand
	}
	return taken, rest, nil
}
