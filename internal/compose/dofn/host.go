package dofn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
)

// Host runs a hosted step. Its signature depends on the step's side inputs.
type Host struct {
	Config guard.StepConfig
	Entry  OriginEntry
	Paired bool // The input is a KV<origin, T>.
	Demand OutputDemand
	Fields json.RawMessage `json:",omitempty"`
	// Rest is set for the step of a weir.Branch, and IsFunction if that is a function step.
	Rest       *Rest `json:",omitempty"`
	IsFunction bool  `json:",omitempty"`

	lane     lane
	failures FailureEmitter
}

// Check tells, at construction, whether the step can run at this point of a chain.
func (fn *Host) Check(sides int) error {
	b, err := blueprintOf(&fn.Config, !fn.IsFunction)
	switch {
	case err != nil:
		return err
	case b.EmitsAtFinish && fn.Rest != nil:
		return errors.New("its FinishBundle takes an emitter, so an element without an output may yet get one; make it a weir.FilterFn or a weir.StructFn")
	case sides != len(b.Sides):
		return fmt.Errorf("it takes %d side inputs but was given %d; pass a collection for each to WithSideInputs", len(b.Sides), sides)
	case b.EmitsAtFinish && fn.Config.Origin != "":
		return errors.New("the origin cannot be kept through a DoFn whose FinishBundle takes an emitter, since its outputs may belong to any element; " +
			"call WithoutOrigin before this step, or make it a weir.StructFn")
	}
	return nil
}

func (fn *Host) methods(failures FailureEmitter) map[string]reflectx.Func {
	methods := methodSet{}
	add := methods.add
	b, err := blueprintOf(&fn.Config, !fn.IsFunction)
	if err != nil {
		// Only Setup can report it, and Beam calls that only for a valid DoFn.
		report := func(context.Context, []any) error { return fn.Config.Named(err) }
		add(hosted.SetupMethod, nil, report)
		add(hosted.ProcessMethod, []reflect.Type{beam.TType}, report)
		return methods
	}
	fn.lane, fn.failures = lane{config: &fn.Config, entry: fn.Entry, fields: fn.Fields, blueprint: b}, failures

	// Beam wants the side inputs and emitters in each bundle method too.
	tail := append(slices.Clone(b.Sides), reflect.TypeFor[func(beam.EventTime, beam.U)](), failures.Type)
	head := []reflect.Type{reflect.TypeFor[beam.PaneInfo]()}
	if b.Window {
		head = append(head, reflect.TypeFor[beam.Window]())
	}
	head = append(head, beam.EventTimeType)
	switch {
	case fn.Paired:
		head = append(head, beam.XType)
		tail = append(tail, reflect.TypeFor[func(beam.EventTime, beam.X, beam.U)]())
	case fn.Config.Origin != "":
		tail = append(tail, reflect.TypeFor[func(beam.EventTime, beam.T, beam.U)]())
	}

	add(hosted.SetupMethod, nil, fn.lane.setup)
	if fn.Rest != nil {
		tail = append(tail, fn.Rest.emitters(fn)...)
		add(hosted.SetupMethod, nil, func(ctx context.Context, _ []any) error { return fn.Rest.setup(ctx, fn) })
	}
	add(hosted.ProcessMethod, slices.Concat(head, []reflect.Type{beam.TType}, tail), fn.processElement)
	add(hosted.TeardownMethod, nil, fn.lane.teardown)
	for _, name := range b.BundleMethods {
		add(name, tail, func(ctx context.Context, args []any) error { return fn.bundleMethod(ctx, name, args) })
	}
	return methods
}

func (fn *Host) bundleMethod(ctx context.Context, method string, args []any) error {
	emitters := fn.takeSides(args)
	outputs, err := fn.lane.callBundleMethod(ctx, method)
	switch {
	case err != nil:
		return err
	case len(outputs) > 0 && fn.Config.Origin != "":
		return fn.Config.Named(fmt.Errorf("%s gave an output, which has no origin; call WithoutOrigin before this step", method))
	}
	fn.emit(nil, outputs, emitters)
	return nil
}

func (fn *Host) processElement(ctx context.Context, args []any) error {
	f := fn.lane.frame
	f.Pane, args = args[0].(beam.PaneInfo), args[1:]
	if fn.lane.blueprint.Window {
		f.Window, args = args[0].(beam.Window), args[1:]
	}
	f.Time, args = args[0].(beam.EventTime), args[1:]
	var origin beam.X
	if fn.Config.Origin != "" {
		origin = args[0]
	}
	if fn.Paired {
		args = args[1:]
	}
	in, emitters := args[0], fn.takeSides(args[1:])

	failed := false
	fail := func(record failure.Record) {
		failed = true
		if fn.lane.frame.Broken == nil {
			fn.failures.Call(emitters[1], record)
		}
	}
	outputs, err := fn.lane.guard.Run(ctx, origin, in, fail)
	if fn.lane.frame.Broken != nil {
		return fn.Config.Named(fn.lane.frame.Broken)
	}
	if fn.Rest != nil && len(outputs) == 0 && err == nil && !failed && !fn.lane.guard.HandedBack() {
		return fn.Rest.pass(ctx, fn, origin, in, emitters, fail)
	}
	fn.emit(origin, outputs, emitters)
	return err
}

// takeSides puts the side inputs that args starts with in the frame, and returns the rest.
func (fn *Host) takeSides(args []any) []any {
	n := len(fn.lane.blueprint.Sides)
	fn.lane.frame.SetSides(args[:n])
	return args[n:]
}

func (fn *Host) emit(origin beam.X, outputs []beam.U, emitters []any) {
	for i, out := range outputs {
		at := fn.lane.frame.Time
		if i < len(fn.lane.frame.Times) {
			at = fn.lane.frame.Times[i]
		}
		switch {
		case fn.Demand.Pairs && fn.Paired:
			emitters[2].(func(beam.EventTime, beam.X, beam.U))(at, origin, out)
		case fn.Demand.Pairs:
			emitters[2].(func(beam.EventTime, beam.T, beam.U))(at, origin, out)
		}
		if fn.Demand.Values || fn.Config.Origin == "" {
			emitters[0].(func(beam.EventTime, beam.U))(at, out)
		}
	}
}
