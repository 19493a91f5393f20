package hosted

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/funcx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/compose/kv"
)

// signature is how a Beam function or ProcessElement method maps to a step.
type signature struct {
	*funcx.Fn
	in, out     reflect.Type
	main, sides []funcx.FnParam
}

const useTransform = "; give it its own error handling and add it with weir.Transform"

// unadaptable names what a function can ask for that a failed call cannot take back.
var unadaptable = map[funcx.FnParamKind]string{
	funcx.FnStateProvider:      "state",
	funcx.FnTimerProvider:      "timers",
	funcx.FnRTracker:           "a restriction",
	funcx.FnWatermarkEstimator: "a watermark estimator",
	funcx.FnBundleFinalization: "bundle finalization",
	funcx.FnType:               "a reflect.Type parameter",
}

func readFunc(fn reflect.Value) (*funcx.Fn, error) {
	shape, err := funcx.New(reflectx.MakeFunc(fn.Interface()))
	if err != nil {
		return nil, err
	}
	for _, param := range shape.Param {
		if feature, ok := unadaptable[param.Kind]; ok {
			return nil, errors.New("it uses " + feature + useTransform)
		}
	}
	if _, ok := shape.ProcessContinuation(); ok {
		return nil, errors.New("it uses a restriction" + useTransform)
	}
	return shape, nil
}

// readDoFn returns the signatures of a DoFn's ProcessElement and lifecycle methods.
func readDoFn(t, in, out reflect.Type) (*signature, map[string]*funcx.Fn, error) {
	if _, ok := t.MethodByName(ProcessMethod); !ok || !isStructPointer(t) {
		return nil, nil, errors.New("the third type argument must be a pointer to a struct with a ProcessElement method")
	}
	doFn := reflect.New(t.Elem())
	process, err := readProcess(doFn.MethodByName(ProcessMethod), in, out)
	if err != nil {
		return nil, nil, err
	}
	mainInputs := graph.NumMainInputs(graph.MainSingle)
	if len(process.main) == 2 {
		mainInputs = graph.NumMainInputs(graph.MainKv)
	}
	// Beam checks that the lifecycle methods agree with ProcessElement.
	if _, err := graph.NewDoFn(doFn.Interface(), mainInputs); err != nil {
		return nil, nil, err
	}
	lifecycle := map[string]*funcx.Fn{}
	for _, name := range []string{SetupMethod, StartBundleMethod, FinishBundleMethod, TeardownMethod} {
		if method := doFn.MethodByName(name); method.IsValid() {
			if lifecycle[name], err = readFunc(method); err != nil {
				return nil, nil, err
			}
		}
	}
	return process, lifecycle, nil
}

func readProcess(fn reflect.Value, in, out reflect.Type) (*signature, error) {
	shape, err := readFunc(fn)
	if err != nil {
		return nil, err
	}
	inputs := funcx.SubParams(shape.Param, shape.Params(funcx.FnValue|funcx.FnIter|funcx.FnReIter|funcx.FnMultiMap)...)
	n := countMainInputs(inputs, in)
	if n == 0 {
		return nil, fmt.Errorf("its main input is not %v; correct the first type argument", in)
	}
	return &signature{Fn: shape, in: in, out: out, main: inputs[:n], sides: inputs[n:]}, checkOutput(shape, out)
}

// countMainInputs returns how many of the inputs take an element of type in.
func countMainInputs(inputs []funcx.FnParam, in reflect.Type) int {
	if len(inputs) == 0 {
		return 0
	}
	if kv.Is(in) && len(inputs) > 1 && fits(inputs[0].T, in.Field(0).Type) {
		value := in.Field(1).Type
		group, _ := funcx.UnfoldIter(inputs[1].T)
		if fits(inputs[1].T, value) || value.Kind() == reflect.Slice && len(group) == 1 && fits(group[0], value.Elem()) {
			return 2
		}
	}
	if fits(inputs[0].T, in) {
		return 1
	}
	return 0
}

func checkOutput(shape *funcx.Fn, out reflect.Type) error {
	var outputs [][]reflect.Type
	for _, i := range shape.Params(funcx.FnEmit) {
		types, _ := funcx.UnfoldEmit(shape.Param[i].T)
		outputs = append(outputs, slices.DeleteFunc(types, func(t reflect.Type) bool { return t == typex.EventTimeType }))
	}
	var returned []reflect.Type
	for _, i := range shape.Returns(funcx.RetValue) {
		returned = append(returned, shape.Ret[i].T)
	}
	if _, timed := shape.OutEventTime(); timed || len(returned) > 0 {
		outputs = append(outputs, returned)
	}
	if len(outputs) != 1 {
		return fmt.Errorf("it has %d outputs, and a step has one%s", len(outputs), useTransform)
	}
	switch types := outputs[0]; {
	case len(types) == 1 && fits(types[0], out):
	case len(types) == 2 && kv.Is(out) && fits(types[0], out.Field(0).Type) && fits(types[1], out.Field(1).Type):
	case len(types) == 2:
		return fmt.Errorf("its output is keyed; make the second type argument weir.KV[%v, %v]", types[0], types[1])
	case len(types) == 1:
		return fmt.Errorf("its output is %v, not %v; correct the second type argument", types[0], out)
	default:
		return fmt.Errorf("it returns %d values; Beam takes a value, or a key and a value", len(types))
	}
	return nil
}

// fits reports whether a function's own type can stand for the chain's type t.
func fits(own, t reflect.Type) bool { return own == t || typex.IsUniversal(own) }

func (s *signature) blueprint() *Blueprint {
	b := &Blueprint{In: s.in, ElementTypes: s.elementTypes()}
	_, b.Window = s.Window()
	for _, side := range s.sides {
		if side.Kind == funcx.FnIter {
			// A retry must be able to read it again.
			side.T = reflect.FuncOf(nil, []reflect.Type{side.T}, false)
		}
		b.Sides = append(b.Sides, side.T)
	}
	return b
}

// elementTypes returns the types that a worker must know.
func (s *signature) elementTypes() []reflect.Type {
	types := []reflect.Type{s.in, s.out}
	for _, side := range s.sides {
		iterated, _ := funcx.UnfoldIter(side.T)
		reiterated, _ := funcx.UnfoldReIter(side.T)
		mapped, _ := funcx.UnfoldMultiMap(side.T)
		types = slices.Concat(types, []reflect.Type{side.T}, iterated, reiterated, mapped)
	}
	return types
}
