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
// new element type costs the compiler next to nothing. It is a value: each method
// changes its own copy.
//
// Every step that Weir runs is exactly one ParDo, with or without an origin. The
// first step after WithOrigin pairs its outputs with its own input. From there on
// a step has two outputs for its values, one with the origin and one without, and
// feeds only those that the rest of the pipeline asks for. So no ParDo is spent on
// attaching or dropping the origin, and a step that is both continued and ended
// runs once.
type chain struct {
	scope   beam.Scope
	tip     *tip
	options []Option // for every later step

	origin     string // the key of the origin's formatter; empty if untracked
	copyOrigin bool   // The next step gets a copy of its input.
	paired     bool   // The tip's pairs hold the current origin.
}

func (c chain) withOrigin(origin declaration, copied bool) (chain, error) {
	if c.tip == nil {
		return c, errNoChain
	}
	c.origin, c.copyOrigin, c.paired = origin.key, copied, false
	return c, origin.check()
}

func (c chain) withoutOrigin() chain {
	c.origin, c.copyOrigin, c.paired = "", false, false
	return c
}

func (c chain) with(options []Option) (chain, error) {
	if c.tip == nil {
		return c, errNoChain
	}
	c.options = slices.Concat(c.options, options)
	return c, nil
}

func (c chain) apply(name string, step stepSpec, in, out reflect.Type, options []Option) (chain, error) {
	if err := c.checkName(name); err != nil {
		return c, err
	}
	if step.transform != nil {
		return c.applyTransform(name, step, in, out, options)
	}
	if err := step.declaration.check(); err != nil {
		return c, err
	}
	if err := checkElementType(out); err != nil {
		return c, fmt.Errorf("its output type %w", err)
	}
	config := stepConfig{Name: name, Step: step.declaration.key, Origin: c.origin}
	if err := config.configure(in, slices.Concat(c.options, options)); err != nil {
		return c, err
	}

	entry := entry{}
	if c.copyOrigin {
		entry.Copy = &beam.EncodedType{T: in}
	}
	doFn, demand, err := c.doFn(config, entry, step)
	if err != nil {
		return c, err
	}
	parDoOptions := []beam.Option{beam.TypeDefinition{Var: beam.UType, T: out}}
	for _, side := range step.sides {
		parDoOptions = append(parDoOptions, beam.SideInput{Input: side})
	}
	outputs, err := beam.TryParDo(c.scope.Scope(name), doFn, c.input(), parDoOptions...)
	if err != nil {
		return c, fmt.Errorf("it does not suit Beam: %w", err)
	}

	c.tip = c.tip.after(name, outputs[0], outputs[1])
	if c.origin != "" {
		c.tip.pairs, c.tip.demand = outputs[2], demand
		c.paired, c.copyOrigin = true, false
	}
	return c, nil
}

// doFn picks the DoFn that runs the next step.
func (c chain) doFn(config stepConfig, entry entry, step stepSpec) (any, *demand, error) {
	switch {
	case step.hosted:
		fn := &hostFn{Config: config, Entry: entry, Paired: c.paired, Fields: step.fields}
		return fn, &fn.Demand, fn.check(len(step.sides))
	case len(step.sides) > 0:
		return nil, nil, errNoSideInputs
	case c.origin == "":
		return &plainFn{Config: config}, nil, nil
	case !c.paired:
		fn := &entryFn{Config: config, Entry: entry}
		return fn, &fn.Demand, nil
	default:
		fn := &trackedFn{Config: config}
		return fn, &fn.Demand, nil
	}
}

// input returns the collection that the next transform reads.
func (c chain) input() beam.PCollection {
	if c.paired {
		return c.tip.withOrigins()
	}
	return c.tip.output()
}

func (c chain) reshuffle(name string) (chain, error) {
	if err := c.checkName(name); err != nil {
		return c, err
	}
	s := c.scope.Scope(name)
	shuffled, err := beam.TryReshuffle(s, c.input())
	if err != nil {
		return c, err
	}
	c.tip = c.tip.after(name, shuffled, beam.PCollection{})
	if c.paired {
		c.tip.scope, c.tip.pairs, c.tip.values = s, shuffled, beam.PCollection{}
	}
	return c, nil
}

func (c chain) checkName(name string) error {
	switch {
	case c.tip == nil:
		return errNoChain
	case strings.TrimSpace(name) == "":
		return errors.New("the name is empty; failures and transforms are told apart by it")
	case strings.Contains(name, "/"):
		return errors.New(`the name contains "/", where Beam would cut it; use another character`)
	case strings.HasPrefix(name, "weir."):
		return errors.New(`names that start with "weir." are kept for Weir's own transforms; use another`)
	case slices.Contains(c.tip.names, name):
		return errors.New("an earlier step of the chain has this name; give each step its own")
	}
	return nil
}

var errNoChain = errors.New("the Composer is a zero value; start a chain with weir.Of")
