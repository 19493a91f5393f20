package weir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/funcx"
)

// AdaptFn declares a step that runs fn, a function written for [beam.ParDo]. An
// error or a panic gives a [Failure], and drops what fn emitted for that element.
//
// fn must have one main input and one output, returned or emitted. A keyed input
// or output is a [KV] on the chain's side, and a group is a KV of a slice. fn may
// take a context, the pane, the window, the event time and side inputs, which
// come from [Step.WithSideInputs], and may set the event time of its outputs.
// State, timers, restrictions and bundle finalization are refused.
func AdaptFn[In, Out any](fn any) Step[In, Out] {
	return Step[In, Out]{stepSpec{declaration: declareFunc(fn, reflect.TypeFor[In](), reflect.TypeFor[Out]()), hosted: true}}
}

// AdaptDoFn is [AdaptFn] for F, a pointer to a structural DoFn. It returns the
// function that makes a step from a configured F:
//
//	var parse = weir.AdaptDoFn[string, Order, *parseFn]()
//
//	weir.Apply(c, "Parse", parse(&parseFn{Separator: *separator}))
//
// Errors of its lifecycle methods go to the runner with the step's name. If its
// FinishBundle takes an emitter, the step cannot keep an origin.
func AdaptDoFn[In, Out, F any]() func(F) Step[In, Out] {
	d := declareDoFn(reflect.TypeFor[F](), reflect.TypeFor[In](), reflect.TypeFor[Out]())
	return func(config F) Step[In, Out] { return Step[In, Out]{configured(d, reflect.ValueOf(config))} }
}

// WithSideInputs returns a step from [AdaptFn] or [AdaptDoFn] with a collection
// for each side input of its function, in the order of the parameters.
func (s Step[In, Out]) WithSideInputs(sides ...beam.PCollection) Step[In, Out] {
	if len(s.sides) > 0 && s.declaration.err == nil {
		s.declaration.err = errors.New("it already has its side inputs; remove this call of WithSideInputs")
	}
	s.sides = slices.Clone(sides)
	return s
}

func declareFunc(fn any, in, out reflect.Type) declaration {
	value := reflect.ValueOf(fn)
	switch {
	case fn == nil || value.Kind() == reflect.Func && value.IsNil():
		return blueprints.declare("AdaptFn", true, nil)
	case value.Kind() != reflect.Func:
		return declaration{err: fmt.Errorf("weir.AdaptFn needs a function, not a %T; for a struct use weir.AdaptDoFn", fn)}
	}
	process, err := readProcess(value, in, out)
	if err != nil {
		return declaration{err: fmt.Errorf("weir.AdaptFn cannot adapt a %T: %w", fn, err)}
	}
	b := process.blueprint()
	b.open = func(_ json.RawMessage, f *frame) (instance, error) {
		return &adapted{signature: process, fn: value, frame: f}, nil
	}
	return blueprints.declare("AdaptFn", false, b, process.elementTypes()...)
}

func declareDoFn(t, in, out reflect.Type) declaration {
	process, lifecycle, err := readDoFn(t, in, out)
	if err != nil {
		return declaration{err: fmt.Errorf("weir.AdaptDoFn cannot adapt %v: %w", t, err)}
	}
	b := process.blueprint()
	for _, name := range []string{startBundleMethod, finishBundleMethod} {
		if method, ok := lifecycle[name]; ok {
			b.bundleMethods = append(b.bundleMethods, name)
			b.emitsAtFinish = name == finishBundleMethod && len(method.Params(funcx.FnEmit)) > 0
		}
	}
	b.open = func(fields json.RawMessage, f *frame) (instance, error) {
		doFn, err := decodeFields(t.Elem(), fields)
		return &adapted{signature: process, methods: lifecycle, doFn: doFn, fn: doFn.MethodByName(processMethod), frame: f}, err
	}
	return blueprints.declare("AdaptDoFn", false, b, process.elementTypes()...)
}

// adapted is the instance of an adapted function or DoFn.
type adapted struct {
	*signature
	fn      reflect.Value // the function, or the DoFn's ProcessElement
	doFn    reflect.Value
	methods map[string]*funcx.Fn // the DoFn's lifecycle methods
	frame   *frame

	emitter reflect.Value // made on first use; a DoFn may keep it
	outputs []beam.U
}

func (a *adapted) process(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
	return a.call(ctx, a.fn, a.Fn, a.mainInputs(reflect.ValueOf(in)), out)
}

func (a *adapted) lifecycle(ctx context.Context, name string) ([]beam.U, error) {
	if method, ok := a.methods[name]; ok {
		return a.call(ctx, a.doFn.MethodByName(name), method, nil, nil)
	}
	return nil, nil
}

// mainInputs returns the arguments that stand for one element.
func (a *adapted) mainInputs(in reflect.Value) []reflect.Value {
	if len(a.main) == 1 {
		return []reflect.Value{in}
	}
	if a.main[1].Kind == funcx.FnValue {
		return []reflect.Value{in.Field(0), in.Field(1)}
	}
	values, read := in.Field(1), 0
	next := reflect.MakeFunc(a.main[1].T, func(args []reflect.Value) []reflect.Value {
		more := read < values.Len()
		if more {
			args[0].Elem().Set(values.Index(read))
			read++
		}
		return []reflect.Value{reflect.ValueOf(more)}
	})
	return []reflect.Value{in.Field(0), next}
}

// call runs fn as Beam would, except that its outputs are appended to out.
func (a *adapted) call(ctx context.Context, fn reflect.Value, shape *funcx.Fn, main []reflect.Value, out []beam.U) ([]beam.U, error) {
	a.outputs, a.frame.times = out, a.frame.times[:0]
	sides := a.frame.sides
	args := make([]reflect.Value, len(shape.Param))
	for i, param := range shape.Param {
		switch {
		case param.Kind == funcx.FnContext:
			args[i] = reflect.ValueOf(ctx)
		case param.Kind == funcx.FnPane:
			args[i] = reflect.ValueOf(a.frame.pane)
		case param.Kind == funcx.FnWindow:
			args[i] = reflect.ValueOf(a.frame.window)
		case param.Kind == funcx.FnEventTime:
			args[i] = reflect.ValueOf(a.frame.time)
		case param.Kind == funcx.FnEmit:
			if !a.emitter.IsValid() {
				a.emitter = reflect.MakeFunc(param.T, func(values []reflect.Value) []reflect.Value { a.add(values); return nil })
			}
			args[i] = a.emitter
		case len(main) > 0:
			args[i], main = main[0], main[1:]
		case param.Kind == funcx.FnIter:
			args[i], sides = sides[0].Call(nil)[0], sides[1:]
		default:
			args[i], sides = sides[0], sides[1:]
		}
	}

	results := fn.Call(args)
	if i, ok := shape.Error(); ok {
		if !results[i].IsNil() {
			return a.outputs, results[i].Interface().(error)
		}
		results = results[:i]
	}
	if len(results) > 0 {
		a.add(results)
	}
	return a.outputs, nil
}

// add takes an output: perhaps an event time, then a value or a key and a value.
func (a *adapted) add(values []reflect.Value) {
	at := a.frame.time
	if values[0].Type() == beam.EventTimeType {
		at, values = values[0].Interface().(beam.EventTime), values[1:]
	}
	// Set checks the type of what a function over beam.T gives.
	out := reflect.New(a.out).Elem()
	if len(values) == 1 {
		out.Set(concrete(values[0]))
	} else {
		out.Field(0).Set(concrete(values[0]))
		out.Field(1).Set(concrete(values[1]))
	}
	a.outputs, a.frame.times = append(a.outputs, out.Interface()), append(a.frame.times, at)
}

func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		return v.Elem()
	}
	return v
}
