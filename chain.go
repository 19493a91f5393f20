package weir

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// chain builds the Beam graph for a Composer. It has no type parameters, so a
// new element type costs the compiler next to nothing.
//
// Every step is exactly one ParDo, with or without an origin. The first step
// after WithOrigin pairs its outputs with its own input. From there on a step has
// two outputs for its values, one with the origin and one without, and feeds only
// those that the rest of the pipeline asks for. So no ParDo is spent on attaching
// or dropping the origin, and a step that is both continued and ended runs once.
type chain struct {
	scope beam.Scope
	steps []appliedStep

	options []Option // for every later step

	values beam.PCollection // T; read it through output
	pairs  beam.PCollection // KV<origin, T>; valid once a step follows WithOrigin
	demand *demand          // of the step that makes values and pairs, if it tracks an origin
	origin string           // the key of the origin's formatter; empty if untracked

	failures beam.PCollection // of all steps; made on first use
}

type appliedStep struct {
	name     string
	failures beam.PCollection
}

func (c *chain) withOrigin(origin declaration) (*chain, error) {
	if c == nil {
		return nil, errNoChain
	}
	if err := origin.check(); err != nil {
		return nil, err
	}
	return &chain{scope: c.scope, steps: c.steps, options: c.options, values: c.values, demand: c.demand, origin: origin.key}, nil
}

func (c *chain) with(options []Option) (*chain, error) {
	if c == nil {
		return nil, errNoChain
	}
	next := *c
	next.options = slices.Concat(c.options, options)
	return &next, nil
}

func (c *chain) apply(name string, step declaration, in, out reflect.Type, options []Option) (*chain, error) {
	if c == nil {
		return nil, errNoChain
	}
	if err := c.checkName(name); err != nil {
		return nil, err
	}
	if err := step.check(); err != nil {
		return nil, err
	}

	config := stepConfig{Name: name, Step: step.key, Origin: c.origin}
	if err := config.configure(in, slices.Concat(c.options, options)); err != nil {
		return nil, err
	}

	next := &chain{scope: c.scope, options: c.options, origin: c.origin}
	doFn, input := c.doFn(config, next)
	outputs, err := beam.TryParDo(c.scope.Scope(name), doFn, input, beam.TypeDefinition{Var: beam.UType, T: out})
	if err != nil {
		return nil, fmt.Errorf("its output type %v does not suit Beam: %w", out, err)
	}
	next.values = outputs[0]
	next.steps = append(slices.Clip(c.steps), appliedStep{name: name, failures: outputs[1]})
	if c.origin != "" {
		next.pairs = outputs[2]
	}
	return next, nil
}

// doFn picks the DoFn that leads from c to next, and the collection it reads.
func (c *chain) doFn(config stepConfig, next *chain) (any, beam.PCollection) {
	if c.origin == "" {
		return &plainFn{Config: config}, c.output()
	}
	if !c.pairs.IsValid() {
		fn := &entryFn{Config: config}
		next.demand = &fn.Demand
		return fn, c.output()
	}
	c.demand.Pairs = true
	fn := &trackedFn{Config: config}
	next.demand = &fn.Demand
	return fn, c.pairs
}

func (c *chain) checkName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("the name is empty; failures and transforms are told apart by it")
	case strings.Contains(name, "/"):
		return errors.New(`the name contains "/", where Beam would cut it; use another character`)
	case slices.ContainsFunc(c.steps, func(s appliedStep) bool { return s.name == name }):
		return errors.New("an earlier step of the chain has this name; give each step its own")
	}
	return nil
}

// output returns the plain values, and has the last step emit them.
func (c *chain) output() beam.PCollection {
	if c.demand != nil {
		c.demand.Values = true
	}
	return c.values
}

func (c *chain) allFailures() beam.PCollection {
	if c.failures.IsValid() {
		return c.failures
	}
	s := c.scope.Scope("weir.Failures")
	if len(c.steps) == 0 {
		// Derived from the input, so that it has the input's windowing.
		c.failures = beam.ParDo(s, noFailures, c.values)
		return c.failures
	}
	each := make([]beam.PCollection, len(c.steps))
	for i, step := range c.steps {
		each[i] = step.failures
	}
	c.failures = beam.Flatten(s, each...)
	return c.failures
}
