package hosted

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/funcx"

	"github.com/weirstream/weir/internal/compose/registry"
)

// AdaptFn returns the blueprint of fn, a function for beam.ParDo, as a step from in to out.
func AdaptFn(fn any, in, out reflect.Type) (*Blueprint, error) {
	value := reflect.ValueOf(fn)
	switch {
	case fn == nil || value.Kind() == reflect.Func && value.IsNil():
		return nil, registry.NilFunction("AdaptFn")
	case value.Kind() != reflect.Func:
		return nil, fmt.Errorf("weir.AdaptFn needs a function, not a %T; for a struct use weir.AdaptDoFn", fn)
	}
	process, err := readProcess(value, in, out)
	if err != nil {
		return nil, fmt.Errorf("weir.AdaptFn cannot adapt a %T: %w", fn, err)
	}
	b := process.blueprint()
	b.Open = func(_ json.RawMessage, f *Frame) (Instance, error) {
		return &adapted{signature: process, fn: value, frame: f}, nil
	}
	return b, nil
}

// AdaptDoFn is [AdaptFn] for t, a pointer to a structural DoFn.
func AdaptDoFn(t, in, out reflect.Type) (*Blueprint, error) {
	process, lifecycle, err := readDoFn(t, in, out)
	if err != nil {
		return nil, fmt.Errorf("weir.AdaptDoFn cannot adapt %v: %w", t, err)
	}
	b := process.blueprint()
	for _, name := range []string{StartBundleMethod, FinishBundleMethod} {
		if method, ok := lifecycle[name]; ok {
			b.BundleMethods = append(b.BundleMethods, name)
			b.Starts, b.Finishes = b.Starts || name == StartBundleMethod, name == FinishBundleMethod
			b.EmitsAtFinish = b.Finishes && len(method.Params(funcx.FnEmit)) > 0
		}
	}
	b.Open = func(fields json.RawMessage, f *Frame) (Instance, error) {
		doFn, err := decodeFields(t.Elem(), fields)
		return &adapted{signature: process, methods: lifecycle, doFn: doFn, fn: doFn.MethodByName(ProcessMethod), frame: f}, err
	}
	return b, nil
}

// adapted is the instance of an adapted function or DoFn.
type adapted struct {
	signature *signature
	fn        reflect.Value // the function, or the DoFn's ProcessElement
	doFn      reflect.Value
	methods   map[string]*funcx.Fn // the DoFn's lifecycle methods
	frame     *Frame

	emitter reflect.Value // made on first use; a DoFn may keep it
	outputs []beam.U
}

func (a *adapted) Process(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
	out, err := a.call(ctx, a.fn, a.signature.Fn, a.mainInputs(reflect.ValueOf(in)), out)
	if err != nil {
		return out, err
	}
	return out, a.frame.checkTimes()
}

func (a *adapted) Lifecycle(ctx context.Context, name string) ([]beam.U, error) {
	if method, ok := a.methods[name]; ok {
		return a.call(ctx, a.doFn.MethodByName(name), method, nil, nil)
	}
	return nil, nil
}

// mainInputs returns the arguments that stand for one element.
func (a *adapted) mainInputs(in reflect.Value) []reflect.Value {
	if len(a.signature.main) == 1 {
		return []reflect.Value{in}
	}
	if a.signature.main[1].Kind == funcx.FnValue {
		return []reflect.Value{in.Field(0), in.Field(1)}
	}
	values, read := in.Field(1), 0
	next := reflect.MakeFunc(a.signature.main[1].T, func(args []reflect.Value) []reflect.Value {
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
	a.outputs, a.frame.Times = out, a.frame.Times[:0]
	sides := a.frame.sides
	args := make([]reflect.Value, len(shape.Param))
	for i, param := range shape.Param {
		switch {
		case param.Kind == funcx.FnContext:
			args[i] = reflect.ValueOf(ctx)
		case param.Kind == funcx.FnPane:
			args[i] = reflect.ValueOf(a.frame.Pane)
		case param.Kind == funcx.FnWindow:
			args[i] = reflect.ValueOf(a.frame.Window)
		case param.Kind == funcx.FnEventTime:
			args[i] = reflect.ValueOf(a.frame.Time)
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
	at := a.frame.Time
	if values[0].Type() == beam.EventTimeType {
		at, values = values[0].Interface().(beam.EventTime), values[1:]
	}
	// Set checks the type of what a function over beam.T gives.
	out := reflect.New(a.signature.out).Elem()
	if len(values) == 1 {
		out.Set(concrete(values[0]))
	} else {
		out.Field(0).Set(concrete(values[0]))
		out.Field(1).Set(concrete(values[1]))
	}
	a.outputs, a.frame.Times = append(a.outputs, out.Interface()), append(a.frame.Times, at)
}

func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		return v.Elem()
	}
	return v
}
