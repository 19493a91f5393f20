package weir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

func init() {
	beam.RegisterType(reflect.TypeFor[hostFn]())
	reflectx.RegisterStructWrapper(reflect.TypeFor[hostFn](), func(fn any) map[string]reflectx.Func { return fn.(*hostFn).methods() })
	register.Emitter2[beam.EventTime, beam.U]()
	register.Emitter3[beam.EventTime, beam.T, beam.U]()
	register.Emitter3[beam.EventTime, beam.X, beam.U]()
}

// hostFn runs a hosted step. Its signature depends on the step's side inputs, so
// it has no ordinary DoFn methods: Beam asks for them through methods.
type hostFn struct {
	Config stepConfig
	Entry  entry
	Paired bool // The input is a KV<origin, T>.
	Demand demand
	Fields json.RawMessage `json:",omitempty"`

	blueprint *blueprint
	instance  instance
	frame     frame
	guard     guard
}

var errNoSideInputs = errors.New("WithSideInputs is for steps from weir.AdaptFn and weir.AdaptDoFn; a struct step has its side inputs in fields")

// check tells, at construction, whether the step can run at this point of a chain.
func (fn *hostFn) check(sides int) error {
	b := blueprints[fn.Config.Step]
	switch {
	case sides != len(b.sides):
		return fmt.Errorf("it takes %d side inputs but was given %d; pass a collection for each to WithSideInputs", len(b.sides), sides)
	case b.emitsAtFinish && fn.Config.Origin != "":
		return errors.New("the origin cannot be kept through a DoFn whose FinishBundle takes an emitter, since its outputs may belong to any element; " +
			"call WithoutOrigin before this step, or make it a weir.StructFn")
	}
	return nil
}

// method is a DoFn method with a signature that is made at run time.
type method struct {
	name   string
	params []reflect.Type
	run    func(ctx context.Context, args []any) error
}

func (m method) Name() string { return m.name }

func (m method) Type() reflect.Type {
	return reflect.FuncOf(append([]reflect.Type{reflectx.Context}, m.params...), []reflect.Type{reflectx.Error}, false)
}

func (m method) Call(args []any) []any { return []any{m.run(args[0].(context.Context), args[1:])} }

func (fn *hostFn) methods() map[string]reflectx.Func {
	methods := map[string]reflectx.Func{}
	add := func(name string, params []reflect.Type, run func(context.Context, []any) error) {
		methods[name] = method{name, params, run}
	}
	b, err := blueprints.lookup(fn.Config.Step)
	if err != nil {
		// Only Setup can report it, and Beam calls that only for a valid DoFn.
		report := func(context.Context, []any) error { return fn.named(err) }
		add(setupMethod, nil, report)
		add(processMethod, []reflect.Type{beam.TType}, report)
		return methods
	}
	fn.blueprint = b

	// Beam wants the side inputs and emitters in each bundle method too.
	tail := append(slices.Clone(b.sides), reflect.TypeFor[func(beam.EventTime, beam.U)](), reflect.TypeFor[func(Failure)]())
	head := []reflect.Type{reflect.TypeFor[beam.PaneInfo]()}
	if b.window {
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

	add(setupMethod, nil, fn.setup)
	add(processMethod, slices.Concat(head, []reflect.Type{beam.TType}, tail), fn.processElement)
	add(teardownMethod, nil, fn.teardown)
	for _, name := range b.bundleMethods {
		add(name, tail, func(ctx context.Context, args []any) error { return fn.bundleMethod(ctx, name, args) })
	}
	return methods
}

func (fn *hostFn) named(err error) error { return fmt.Errorf("weir: step %q: %w", fn.Config.Name, err) }

func (fn *hostFn) setup(ctx context.Context, _ []any) error {
	opened, err := fn.blueprint.open(fn.Fields, &fn.frame)
	if err != nil {
		return fn.named(err)
	}
	if err := fn.guard.setupWith(fn.Config, fn.Entry.wrap(opened.process)); err != nil {
		return err
	}
	fn.instance = opened
	_, err = fn.lifecycle(ctx, setupMethod)
	return err
}

func (fn *hostFn) teardown(ctx context.Context, _ []any) error {
	if fn.instance == nil {
		return nil
	}
	_, err := fn.lifecycle(ctx, teardownMethod)
	return err
}

func (fn *hostFn) lifecycle(ctx context.Context, method string) (outputs []beam.U, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n\n%s", r, debug.Stack())
		}
		if err != nil {
			err = fn.named(fmt.Errorf("%s: %w", method, err))
		}
	}()
	return fn.instance.lifecycle(ctx, method)
}

func (fn *hostFn) bundleMethod(ctx context.Context, method string, args []any) error {
	// These are the values that Beam gives a DoFn outside of an element.
	fn.frame.pane, fn.frame.window, fn.frame.time = typex.NoFiringPane(), window.GlobalWindow{}, 0
	emitters := fn.takeSides(args)
	outputs, err := fn.lifecycle(ctx, method)
	switch {
	case err != nil:
		return err
	case len(outputs) > 0 && fn.Config.Origin != "":
		return fn.named(fmt.Errorf("%s gave an output, which has no origin; call WithoutOrigin before this step", method))
	}
	fn.emit(nil, outputs, emitters)
	return nil
}

func (fn *hostFn) processElement(ctx context.Context, args []any) error {
	f := &fn.frame
	f.pane, args = args[0].(beam.PaneInfo), args[1:]
	if fn.blueprint.window {
		f.window, args = args[0].(beam.Window), args[1:]
	}
	f.time, args = args[0].(beam.EventTime), args[1:]
	var origin beam.X
	if fn.Config.Origin != "" {
		origin = args[0]
	}
	if fn.Paired {
		args = args[1:]
	}
	in, emitters := args[0], fn.takeSides(args[1:])

	outputs, err := fn.guard.run(ctx, origin, in, func(failure Failure) {
		if f.broken == nil {
			emitters[1].(func(Failure))(failure)
		}
	})
	if f.broken != nil {
		return fn.named(f.broken)
	}
	fn.emit(origin, outputs, emitters)
	return err
}

// takeSides puts the side inputs that args starts with in the frame, and returns the rest.
func (fn *hostFn) takeSides(args []any) []any {
	fn.frame.sides = fn.frame.sides[:0]
	for _, side := range args[:len(fn.blueprint.sides)] {
		fn.frame.sides = append(fn.frame.sides, fn.frame.watch(reflect.ValueOf(side)))
	}
	return args[len(fn.blueprint.sides):]
}

func (fn *hostFn) emit(origin beam.X, outputs []beam.U, emitters []any) {
	for i, out := range outputs {
		at := fn.frame.time
		if i < len(fn.frame.times) {
			at = fn.frame.times[i]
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
