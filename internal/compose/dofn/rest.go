package dofn

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
)

// Rest is the part of a [Host] that passes on the elements for which its step has succeeded without an output.
// Its outputs come after the host's own: one without the origin, and one with it if that is tracked.
type Rest struct {
	Demand OutputDemand
	guard  guard.Guard // An element may not be fit for a shuffle.
}

// RestOutputs returns the places of the two outputs. The second may be [NoOutput].
func (fn *Host) RestOutputs() (values, pairs int) {
	if fn.Config.Origin == "" {
		return FailuresOutput + 1, NoOutput
	}
	return PairsOutput + 1, PairsOutput + 2
}

func (r *Rest) outlet(fn *Host) Outlet {
	values, pairs := fn.RestOutputs()
	return Outlet{&r.guard, values, pairs}
}

func (*Rest) emitters(fn *Host) []reflect.Type {
	values := reflect.TypeFor[func(beam.EventTime, beam.T)]()
	switch {
	case fn.Paired:
		return []reflect.Type{values, reflect.TypeFor[func(beam.EventTime, beam.X, beam.T)]()}
	case fn.Config.Origin != "":
		return []reflect.Type{values, reflect.TypeFor[func(beam.EventTime, beam.T, beam.T)]()}
	}
	return []reflect.Type{values}
}

func (r *Rest) setup(ctx context.Context, fn *Host) error {
	config := fn.Config.Passing(fn.lane.blueprint.In)
	pass, err := config.Function()
	if err != nil {
		return config.Named(err)
	}
	if err := r.guard.Setup(config, fn.Entry.wrap(pass)); err != nil {
		return err
	}
	return fn.lane.setup(ctx, nil)
}

// setUpGuard prepares the guard of a function that needs no owner.
func setUpGuard(g *guard.Guard, config guard.StepConfig) error {
	fn, err := config.Function()
	if err != nil {
		return config.Named(err)
	}
	return g.Setup(config, fn)
}

func (r *Rest) pass(ctx context.Context, fn *Host, origin beam.X, in beam.T, emitters []any, fail func(failure.Record)) error {
	passed, err := r.guard.Run(ctx, origin, in, fail)
	values, pairs := fn.RestOutputs()
	for _, element := range passed {
		at := fn.lane.frame.Time
		switch {
		case r.Demand.Pairs && fn.Paired:
			emitters[pairs].(func(beam.EventTime, beam.X, beam.T))(at, origin, element)
		case r.Demand.Pairs:
			emitters[pairs].(func(beam.EventTime, beam.T, beam.T))(at, origin, element)
		}
		if r.Demand.Values || pairs == NoOutput {
			emitters[values].(func(beam.EventTime, beam.T))(at, element)
		}
	}
	return err
}
